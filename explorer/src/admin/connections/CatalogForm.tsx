import { useGraph } from "../../api/useGraph";
import { answer } from "../../api/useTask";
import { graphql } from "../../generated";
import type { TableFormat } from "../../generated/graphql";
import { Form, Labelled } from "../../ui/Form";
import { sentence } from "../../ui/format";
import { ErrorNotice } from "../../ui/Notice";
import { Hint } from "../settings/SettingsFields";
import { pairsOf } from "../settings/texts";
import { type Drafted, useEntries } from "../settings/useEntries";
import { BIND_CATALOG, CREATE_CATALOG, DELETE_CATALOG } from "./mutations";
import { type Connection, type Connector, useSetupSteps } from "./setup";

const UNBOUND = graphql(`
  query UnboundCatalogs {
    engines {
      name
      unboundCatalogs
    }
  }
`);

/** With `engine`, it binds into that Trino. Otherwise the connection's own engine serves it. */
export type CatalogDraft = Drafted;

interface Props {
  connection: Connection;
  connector: Connector;
  /** The Trinos that could host it. */
  engines: string[];
  draft: CatalogDraft;
  onChange: (draft?: CatalogDraft) => void;
}

/** Registers a catalog if it is new, and binds it if a Trino is to serve it. */
export function CatalogForm({ connection, connector, engines, draft, onChange }: Props) {
  const steps = useSetupSteps();
  const { texts, set } = useEntries(draft, onChange);
  const isOwn = connector.role === "FEDERATED";
  const engine = isOwn ? connection.engine?.name : texts.engine;
  const isAdopted = isOwn || texts.mode === "ADOPTED";
  const unbound = useGraph(UNBOUND, {}, { enabled: isAdopted });
  const offered = unbound.data?.engines?.find(({ name }) => name === engine)?.unboundCatalogs;

  const formats = connector.tableFormats.filter(
    (format) => engine || !connection.catalogs.some(({ tableFormat }) => tableFormat === format),
  );
  const tableFormat: TableFormat | null =
    formats.find((format) => format === texts.format) ?? formats[0] ?? null;
  const usualName = isOwn
    ? (texts.nameInEngine ?? "")
    : [connection.name, tableFormat?.toLowerCase()].filter(Boolean).join("_");
  const typedName = texts.name?.trim() || usualName;
  const existing = connection.catalogs.find((each) =>
    isOwn ? each.name === typedName : each.tableFormat === tableFormat,
  );
  const catalog = existing?.name ?? typedName;

  async function serve() {
    if (!existing) {
      const input = { name: catalog, connection: connection.name, tableFormat };
      await answer(CREATE_CATALOG, { input });
    }
    if (!engine) return;
    const input = {
      catalog,
      engine,
      nameInEngine: texts.nameInEngine?.trim() || null,
      mode: isAdopted ? ("ADOPTED" as const) : ("MANAGED" as const),
      properties: !isAdopted && texts.properties ? pairsOf(texts.properties) : null,
    };
    try {
      await answer(BIND_CATALOG, { input });
    } catch (failure) {
      // Left registered, its name could no longer be corrected here.
      if (!existing) await answer(DELETE_CATALOG, { input: { name: catalog } }).catch(() => {});
      throw failure;
    }
  }
  const control = (key: string, fallback = "") => ({
    value: texts[key] ?? fallback,
    onChange: (event: { target: { value: string } }) => set(key, event.target.value),
  });
  return (
    <div className="card">
      <Form
        submit={steps.running ? "Adding…" : "Add it"}
        action={steps}
        onSubmit={async () => (await steps.run(serve)) && onChange(undefined)}
        onCancel={() => onChange(undefined)}
      >
        <div className="fields wide">
          {tableFormat && (
            <Labelled label="Table format">
              <select {...control("format", tableFormat)}>
                {formats.map((format) => (
                  <option key={format} value={format}>
                    {sentence(format)}
                  </option>
                ))}
              </select>
            </Labelled>
          )}
          {engine && !isOwn && (
            <>
              <Labelled label="Trino">
                <select {...control("engine")}>
                  {engines.map((each) => (
                    <option key={each}>{each}</option>
                  ))}
                </select>
              </Labelled>
              <Labelled label="Its catalog there">
                <select {...control("mode")}>
                  <option value="">Create it for me</option>
                  <option value="ADOPTED">It exists already</option>
                </select>
              </Labelled>
            </>
          )}
          {engine && (
            <Labelled label="Name in Trino">
              <input
                {...control("nameInEngine")}
                required={isOwn}
                list={isAdopted ? "unbound-catalogs" : undefined}
                placeholder={isOwn ? undefined : catalog}
              />
            </Labelled>
          )}
          {(isOwn || !existing) && (
            <Labelled label="Name in the tree">
              <input {...control("name")} placeholder={usualName} />
            </Labelled>
          )}
        </div>
        {isAdopted && offered && (
          <>
            <p className="muted">
              {offered.length
                ? `${engine} lists for you: ${offered.join(", ")}.`
                : `${engine} lists no other catalog for you.`}
            </p>
            <datalist id="unbound-catalogs">
              {offered.map((each) => (
                <option key={each} value={each} />
              ))}
            </datalist>
          </>
        )}
        {isAdopted && !offered && (
          <ErrorNotice error={unbound.errors[0]} onRetry={unbound.refresh} />
        )}
        {engine && !isAdopted && (
          <div className="setting">
            <Labelled label="More properties">
              <textarea {...control("properties")} rows={2} spellCheck={false} />
            </Labelled>
            <Hint text="One key=value on each line. Trino needs `catalog.management=dynamic`. Unless the gateway sends secrets, its nodes need each one in a variable, such as `LAKEGRAPH_SHOP__PASSWORD` for the connection `shop`." />
          </div>
        )}
      </Form>
    </div>
  );
}
