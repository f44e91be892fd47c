// Markdown from a model or a stranger. It becomes elements that this file names, and never passes through HTML.

import { decodeHTMLStrict } from "entities/decode";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChild, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { CopyButton } from "./CopyButton.tsx";
import { colour } from "./languages.ts";

function Link({ href, children }: { href: string; children: ComponentChild }): VNode {
  const address = decodeHTMLStrict(href);
  if (!/^(https?:\/\/|mailto:)/i.test(address)) return <span title={address}>{children}</span>;
  return (
    <a href={address} title={address} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function Code({ text, language }: { text: string; language: string }): VNode {
  const coloured = useMemo(() => colour(text, language), [text, language]);
  return (
    <div class="code-block">
      <pre>
        <code>{coloured}</code>
      </pre>
      <CopyButton text={text} label="Copy code" />
    </div>
  );
}

const cell = ({ header, align, tokens }: Tokens.TableCell) =>
  h(header ? "th" : "td", { "data-align": align }, all(tokens));

function one(token: MarkedToken): ComponentChild {
  switch (token.type) {
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(token.depth + 2, 6)}`, null, all(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, all(token.tokens));
    case "hr":
    case "br":
      return h(token.type, null);
    case "list":
      return token.ordered ? (
        <ol start={token.start === "" ? 1 : token.start}>{all(token.items)}</ol>
      ) : (
        <ul>{all(token.items)}</ul>
      );
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "checkbox":
      return (
        <input
          type="checkbox"
          checked={token.checked}
          disabled
          aria-label={token.checked ? "Done" : "To do"}
        />
      );
    case "table":
      return (
        <table>
          <thead>
            <tr>{token.header.map(cell)}</tr>
          </thead>
          <tbody>
            {token.rows.map((row) => (
              <tr>{row.map(cell)}</tr>
            ))}
          </tbody>
        </table>
      );
    case "code":
      return <Code text={token.text} language={token.lang?.split(/\s/)[0] ?? ""} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return <Link href={token.href}>{all(token.tokens)}</Link>;
    case "image":
      return <Link href={token.href}>[image{token.text && `: ${token.text}`}]</Link>;
    case "text":
      return token.tokens ? all(token.tokens) : decodeHTMLStrict(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
    case "space":
    case "def":
      return null;
  }
}

const all = (tokens: Token[]): ComponentChild[] => (tokens as MarkedToken[]).map(one);

/** Deeper quotes or lists would overflow the stack. */
const TOO_DEEP = /^(?:[ \t]*(?:>|[-*+] |\d+[.)] )){40}/m;

function parse(text: string): ComponentChild {
  const plain = <p class="verbatim">{text}</p>;
  try {
    return TOO_DEEP.test(text) ? plain : all(new Lexer({ gfm: true, breaks: true }).lex(text));
  } catch {
    return plain;
  }
}

export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => <div class="markdown">{parse(text)}</div>, [text]);
}
