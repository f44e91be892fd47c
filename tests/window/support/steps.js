export const select = (channel_id) => ({ op: "select_channel", channel_id });
export const setTab = (tab) => ({ op: "set_tab", tab });
export const createTab = (tab, canvas) => ({ op: "create_tab", tab, canvas });
export const add = (panel, more) => ({ op: "add_pane", panel, ...more });
export const send = (pane, text, more) => ({ op: "send_input", pane, text, ...more });
export const read = (pane, more) => ({ op: "read_output", pane, ...more });
export const wait = (pane, match, more) => ({ op: "wait_for", pane, match, ...more });
export const openFile = (path, line) => ({ op: "open_file", path, line });
export const openSide = (view) => ({ op: "open_side", view });

/** A shell line that says when it has begun, and then holds until the test makes the file `go`. */
export const GATE = "touch begun; until [ -e go ]; do sleep 0.05; done; echo gate-$((1 + 1))";
export const GATE_OPENED = "^gate-2$";
