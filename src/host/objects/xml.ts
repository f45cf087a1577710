import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE_CHARS = 16 * 1024;

export class XmlNode {
  readonly name: string;
  readonly children: XmlNode[] = [];
  text = "";

  constructor(name: string) {
    this.name = name;
  }

  all(name: string): XmlNode[] {
    return this.children.filter((child) => child.name === name);
  }

  /** The text of the first element of that name, at any depth. */
  get(name: string): string | undefined {
    for (const child of this.children) {
      const text = child.name === name ? child.text : child.get(name);
      if (text !== undefined) return text;
    }
    return undefined;
  }
}

/** The root element, or undefined unless the text is one whole document. A long one takes several turns. */
export async function parseXml(text: string): Promise<XmlNode | undefined> {
  const parser = (await import("sax")).default.parser(true);
  const open = [new XmlNode("")];
  parser.onopentag = ({ name }) => {
    const node = new XmlNode(name);
    open.at(-1)!.children.push(node);
    open.push(node);
  };
  parser.onclosetag = () => void open.pop();
  parser.ontext = parser.oncdata = (piece) => void (open.at(-1)!.text += piece);
  for (let at = 0; at < text.length; at += SLICE_CHARS) {
    if (at > 0) await nextTurn();
    if (parser.write(text.slice(at, at + SLICE_CHARS)).error) return undefined;
  }
  return open.length === 1 ? open[0]!.children[0] : undefined;
}

export function element(name: string, text: string | number): string {
  return `<${name}>${String(text).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`)}</${name}>`;
}

export function document(root: string, content: string): Buffer {
  return Buffer.from(`<${root} xmlns="http://s3.amazonaws.com/doc/2006-03-01/">${content}</${root}>`);
}
