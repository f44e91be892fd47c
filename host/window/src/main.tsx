import { render } from "preact";
import "./styles/index.css";

render(<h1>Cordon</h1>, document.body);
