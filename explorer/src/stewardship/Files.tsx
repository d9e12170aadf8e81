import { FileUp } from "lucide-react";
import { useRef, useState } from "react";

import { callMetadata } from "../api/metadataFiles";
import { failure, useTask } from "../api/useTask";
import { Chips } from "../entity/ChipSection";
import type { EditReport } from "../review/Difference";
import { PreviewedEdit } from "../review/PreviewedEdit";
import { Button } from "../ui/Button";
import { Form, Labelled } from "../ui/Form";
import { ActionError } from "../ui/Notice";
import { Progress } from "../ui/Panel";
import { useDraft } from "../ui/useDraft";
import { Check } from "./controls";

const FORMATS = {
  xlsx: "Excel workbook",
  csv: "CSV",
  yaml: "YAML, with the glossary and rules",
  odcs: "One table's data contract",
};
/** A larger file is sent from the disk, for the gateway to refuse. */
const LARGEST_COPY_BYTES = 128 << 20;

/** Files are too large for a draft. These last until a reload, which every sign-in is. */
let kept: File[] = [];

export function Files() {
  return (
    <div className="stack">
      <Import />
      <Export />
    </div>
  );
}

function Import() {
  const [files, setFiles] = useState(kept);
  const [options = { within: "", replace: false, createMissing: false }, setOptions] = useDraft<{
    within: string;
    replace: boolean;
    createMissing: boolean;
  }>("import");
  const reading = useTask();
  const picker = useRef<HTMLInputElement>(null);
  const keep = (next: File[]) => setFiles((kept = next));

  /** Copies them, since a browser refuses to send a file that was saved again after its choice. */
  async function choose(chosen: File[]) {
    const copy = async (file: File) =>
      file.size > LARGEST_COPY_BYTES ? file : new File([await file.arrayBuffer()], file.name);
    const others = files.filter(({ name }) => !chosen.some((each) => each.name === name));
    keep([...others, ...(await Promise.all(chosen.map(copy)))]);
  }
  async function send(flags: { dryRun: boolean; partial: boolean }) {
    if (!files.length) throw failure("BAD_INPUT", "Choose a file first.");
    const reply = await callMetadata(
      { ...options, within: options.within.trim(), ...flags },
      files,
    );
    return JSON.parse(await reply.text()) as EditReport;
  }
  function clear() {
    keep([]);
    setOptions(undefined);
  }
  const inputs = JSON.stringify([
    files.map(({ name, lastModified }) => [name, lastModified]),
    options,
  ]);
  return (
    <section className="card stack tight" aria-label="Import">
      <h2>Import</h2>
      <p className="muted">
        A sheet with a <code>name</code> column, Lakegraph's YAML, a data contract, or an export of
        OpenMetadata or DataHub. An empty cell changes nothing. To start a sheet, export one below.
      </p>
      <PreviewedEdit
        inputs={inputs}
        send={send}
        onDone={clear}
        onCancel={files.length ? clear : undefined}
      >
        <div className="wrap">
          <Button icon={FileUp} onClick={() => picker.current?.click()}>
            Choose files
          </Button>
          <input
            ref={picker}
            hidden
            multiple
            type="file"
            onChange={({ target }) => {
              const chosen = [...(target.files ?? [])];
              // Otherwise the same file could not be chosen again once it is mended.
              target.value = "";
              void reading.run(() => choose(chosen));
            }}
          />
          {files.length > 0 && (
            <Chips items={files} onRemove={(file) => keep(files.filter((each) => each !== file))}>
              {({ name }) => <span>{name}</span>}
            </Chips>
          )}
        </div>
        <ActionError error={reading.error} />
        <div className="pairs editor">
          <Labelled label="Its names are within (optional)">
            <input
              placeholder="catalog.schema"
              value={options.within}
              onChange={({ target }) => setOptions({ ...options, within: target.value })}
            />
          </Labelled>
        </div>
        <Check
          checked={options.replace}
          onChange={(replace) => setOptions({ ...options, replace })}
        >
          Remove the tags, owners and terms that a filled list lacks
        </Check>
        <Check
          checked={options.createMissing}
          onChange={(createMissing) => setOptions({ ...options, createMissing })}
        >
          Define the terms, domains and properties that are missing
        </Check>
      </PreviewedEdit>
    </section>
  );
}

function Export() {
  const [options = { format: "xlsx", within: "", all: true, partial: false }, setOptions] =
    useDraft<{ format: string; within: string; all: boolean; partial: boolean }>("export");
  const download = useTask();
  async function submit() {
    const file = await callMetadata({ ...options, within: options.within.trim() });
    const link = document.createElement("a");
    link.href = URL.createObjectURL(file);
    link.download = `metadata.${options.format.replace("odcs", "odcs.yaml")}`;
    link.click();
    URL.revokeObjectURL(link.href);
    setOptions(undefined);
  }
  return (
    <section className="card stack tight" aria-label="Export">
      <h2>Export</h2>
      <Form submit="Download" action={download} onSubmit={() => download.run(submit)}>
        <div className="pairs editor">
          <Labelled label="Format">
            <select
              value={options.format}
              onChange={({ target }) => setOptions({ ...options, format: target.value })}
            >
              {Object.entries(FORMATS).map(([format, label]) => (
                <option key={format} value={format}>
                  {label}
                </option>
              ))}
            </select>
          </Labelled>
          <Labelled label={options.format === "odcs" ? "Of the table" : "Only within (optional)"}>
            <input
              placeholder="catalog.schema.table"
              required={options.format === "odcs"}
              value={options.within}
              onChange={({ target }) => setOptions({ ...options, within: target.value })}
            />
          </Labelled>
        </div>
        <Check checked={options.all} onChange={(all) => setOptions({ ...options, all })}>
          List everything, even what nobody has edited
        </Check>
        <Check
          checked={options.partial}
          onChange={(partial) => setOptions({ ...options, partial })}
        >
          Leave out what an engine cannot list now
        </Check>
        {download.running && <Progress what="the file" quiet />}
      </Form>
    </section>
  );
}
