// Keys, values and headers. Whatever they hold reaches the page as text nodes alone.
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { ShownBytes } from "../../../src/http/api/types.ts";
import { bytesOf, hex, hexDump, readableText } from "../../lib/bytes.ts";
import { size } from "../../lib/format.ts";
import { isJsonDocument, layOut } from "../../lib/json.ts";
import { CopyButton } from "../../ui/copy.tsx";
import { Segments } from "../../ui/form.tsx";
import { IconButton } from "../../ui/icon.tsx";
import { Section } from "../../ui/layout.tsx";

const GLIMPSE_CHARACTERS = 240;
const GLIMPSE_BYTES = 48;
/** Beyond these a browser takes long to lay the text out, and the download has the rest. */
const MAX_JSON_BYTES = 200_000;
const MAX_TEXT_CHARACTERS = 500_000;
const MAX_HEX_BYTES = 16_384;

/** The beginning, on one line. */
export function Glimpse({ bytes }: { bytes: ShownBytes | null }): VNode {
  if (bytes === null || bytes.sizeBytes === 0) return <em class="muted">{bytes ? "empty" : "null"}</em>;
  const text = readableText(bytes);
  return (
    <code class="clipped">
      {text === undefined && <span class="badge neutral">hex</span>}
      {text?.slice(0, GLIMPSE_CHARACTERS) ?? hex(bytesOf(bytes).subarray(0, GLIMPSE_BYTES))}
    </code>
  );
}

type Form = "JSON" | "Text" | "Hex";

/** The fittest first. */
function formsOf(bytes: ShownBytes): Form[] {
  const text = readableText(bytes);
  if (text === undefined) return "text" in bytes ? ["Hex", "Text"] : ["Hex"];
  return bytes.sizeBytes <= MAX_JSON_BYTES && isJsonDocument(text) ? ["JSON", "Text", "Hex"] : ["Text", "Hex"];
}

export function Payload({
  title,
  bytes,
  fileName,
}: {
  title: string;
  bytes: ShownBytes | null;
  fileName: string;
}): VNode {
  const forms = useMemo(() => (bytes ? formsOf(bytes) : []), [bytes]);
  const [chosen, setChosen] = useState<Form>();
  const form = chosen ?? forms[0]!;
  const content = useMemo(() => bytes && <Content bytes={bytes} form={form} />, [bytes, form]);
  if (bytes === null || bytes.sizeBytes === 0) {
    return (
      <Section title={title}>
        <Glimpse bytes={bytes} />
      </Section>
    );
  }
  const noun = title.toLowerCase();
  const tools = (
    <div class="row">
      <span class="note">{size(bytes.sizeBytes)}</span>
      {forms.length > 1 && (
        <Segments
          label={`Show the ${noun} as`}
          value={form}
          options={forms.map((it) => [it, it])}
          onValue={setChosen}
        />
      )}
      <CopyButton
        label={`Copy the ${noun}${"text" in bytes ? "" : " as base64"}`}
        text={"text" in bytes ? bytes.text : bytes.base64}
      />
      <IconButton icon="down" label={`Download the ${noun}`} onClick={() => download(bytes, fileName)} />
    </div>
  );
  return (
    <Section title={title} aside={tools}>
      {content}
    </Section>
  );
}

function Content({ bytes, form }: { bytes: ShownBytes; form: Form }): VNode {
  const text = "text" in bytes ? bytes.text : "";
  const isPart = form === "Hex" ? bytes.sizeBytes > MAX_HEX_BYTES : text.length > MAX_TEXT_CHARACTERS;
  return (
    <>
      <pre class={form === "Hex" ? "payload hex" : "payload"}>
        {form === "Hex" && hexDump(bytesOf(bytes).subarray(0, MAX_HEX_BYTES))}
        {form === "Text" && text.slice(0, MAX_TEXT_CHARACTERS)}
        {form === "JSON" &&
          layOut(text).map((it) => (it.kind === "mark" ? it.text : <span class={`json-${it.kind}`}>{it.text}</span>))}
      </pre>
      {bytes.isCut ? (
        <p class="note">It is too large for the console, which has only its beginning.</p>
      ) : (
        isPart && <p class="note">This is its beginning. The download has all of it.</p>
      )}
    </>
  );
}

function download(bytes: ShownBytes, fileName: string): void {
  const url = URL.createObjectURL(new Blob([bytesOf(bytes)], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href: url, download: fileName }).click();
  URL.revokeObjectURL(url);
}
