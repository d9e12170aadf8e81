/** Which columns and which partition a preview reads. */

import { Columns3, X } from "lucide-react";
import { useState } from "react";
import { useSearchParams } from "react-router";

import { narrow } from "../api/narrow";
import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Form, Labelled } from "../ui/Form";
import { counted } from "../ui/format";
import { More } from "../ui/More";
import { ErrorNotice } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { useColumns } from "./Columns";

const PARTITIONS = graphql(`
  query PartitionColumns($urn: String!) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        partitionColumns {
          path
        }
      }
    }
  }
`);

/** The parameters of the address that hold it. */
const PARAMS = ["select", "partition", "equals", "null"];

function withoutScope(params: URLSearchParams): URLSearchParams {
  return new URLSearchParams([...params].filter(([name]) => !PARAMS.includes(name)));
}

export function scopeOf(params: URLSearchParams) {
  const columns = params.getAll("select");
  const column = params.get("partition");
  const value = params.has("null") ? null : (params.get("equals") ?? "");
  return {
    columns: columns.length ? columns : null,
    partitions: column ? [{ column, values: [value] }] : null,
  };
}

export function PreviewScope({ urn }: { urn: string }) {
  const [isOpen, setIsOpen] = useState(false);
  const [params, setParams] = useSearchParams();
  const { columns, partitions } = scopeOf(params);
  const where = partitions?.map(
    ({ column, values: [value] }) =>
      ` where ${column} ${value === null ? "is NULL" : `= ${value}`}`,
  );
  return (
    <>
      <Button icon={Columns3} onClick={() => setIsOpen(true)}>
        {columns ? counted(columns.length, "column") : where ? "Columns" : "Choose columns"}
        {where}
      </Button>
      {(columns || partitions) && (
        <Button
          icon={X}
          variant="quiet"
          label="Preview the whole table"
          onClick={() => setParams(withoutScope(params))}
        />
      )}
      {isOpen && <ScopeDialog urn={urn} onClose={() => setIsOpen(false)} />}
    </>
  );
}

function ScopeDialog({ urn, onClose }: { urn: string; onClose: () => void }) {
  const [params, setParams] = useSearchParams();
  const [picked, setPicked] = useState(params.getAll("select"));
  const [partition, setPartition] = useState(params.get("partition") ?? "");
  const [value, setValue] = useState(params.get("equals") ?? "");
  const [isNull, setIsNull] = useState(params.has("null"));
  const columns = useColumns(urn);
  const partitioning = useGraph(PARTITIONS, { urn }, { readsTable: true });
  const table = narrow(partitioning.data?.entity, "Table");
  // Where the partition columns are unknown, as for a view, any column may be named.
  const filterable = table ? (table.partitionColumns ?? columns.nodes) : [];
  // What a link names stays on offer though the user cannot see it, so that it can be taken off.
  const offered = (known: { path: string }[], param: string) => [
    ...new Set([...known.map(({ path }) => path), ...params.getAll(param)]),
  ];

  function apply() {
    const next = withoutScope(params);
    for (const path of picked) next.append("select", path);
    if (partition) {
      next.set("partition", partition);
      if (isNull) next.set("null", "1");
      else next.set("equals", value);
    }
    setParams(next);
    onClose();
  }
  const toggle = (path: string) =>
    setPicked(picked.includes(path) ? picked.filter((each) => each !== path) : [...picked, path]);

  return (
    <Dialog title="What to preview" onClose={onClose}>
      <Form submit="Apply" onSubmit={apply} onCancel={onClose}>
        <p className="muted">With no column ticked, all are read, up to the gateway's limit.</p>
        <Panel query={columns} what="columns" select={() => columns.nodes} bare>
          {(all) => (
            <div className="column-picker">
              {offered(all, "select").map((path) => (
                <label key={path} className="row">
                  <input
                    type="checkbox"
                    checked={picked.includes(path)}
                    onChange={() => toggle(path)}
                  />
                  <span className="truncate">{path}</span>
                </label>
              ))}
            </div>
          )}
        </Panel>
        <More pages={columns} />
        <ErrorNotice error={partitioning.errors[0]} onRetry={partitioning.refresh} />
        {(filterable.length > 0 || partition) && (
          <div className="fields">
            <Labelled label="Partition">
              <select value={partition} onChange={(event) => setPartition(event.target.value)}>
                <option value="">All</option>
                {offered(filterable, "partition").map((path) => (
                  <option key={path} value={path}>
                    {path}
                  </option>
                ))}
              </select>
            </Labelled>
            <Labelled label="Equals">
              <input
                disabled={!partition || isNull}
                value={isNull ? "" : value}
                onChange={(event) => setValue(event.target.value)}
              />
            </Labelled>
            <label className="field">
              <input
                type="checkbox"
                disabled={!partition}
                checked={isNull}
                onChange={(event) => setIsNull(event.target.checked)}
              />
              Is NULL
            </label>
          </div>
        )}
      </Form>
    </Dialog>
  );
}
