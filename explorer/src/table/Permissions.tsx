import { Plus } from "lucide-react";
import { type ReactNode, useState } from "react";

import { narrow } from "../api/narrow";
import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { PermissionsQuery, PolicyRowFragment } from "../generated/graphql";
import { Button } from "../ui/Button";
import { sentence } from "../ui/format";
import { Notice } from "../ui/Notice";
import { Panel } from "../ui/Panel";
import { Table } from "../ui/Table";
import { type AccessChange, AccessDialog, REVOCABLE } from "./AccessDialog";

graphql(`
  fragment PolicyRow on PolicyItem {
    principal {
      kind
      name
    }
    policy {
      id
      name
      scope
      tag
    }
    isInherited
    isConditional
  }
`);

const PERMISSIONS = graphql(`
  query Permissions($urn: String!) {
    entity(ref: { urn: $urn }) {
      __typename
      ... on Table {
        permissions {
          grants {
            ...PolicyRow
            effect
            privileges
            columns
          }
          masks {
            ...PolicyRow
            column
            type
            expression
          }
          rowFilters {
            ...PolicyRow
            expression
          }
        }
      }
    }
  }
`);

const permissionsOf = (data: PermissionsQuery) => narrow(data.entity, "Table")?.permissions;
type Grant = NonNullable<ReturnType<typeof permissionsOf>>["grants"][number];

export function Permissions({ urn, name }: { urn: string; name: string }) {
  const query = useGraph(PERMISSIONS, { urn });
  const [change, setChange] = useState<AccessChange>();
  const [outcome, setOutcome] = useState<string>();
  const grant = () =>
    setChange({ verb: "Grant", principal: { kind: "USER", name: "" }, privileges: ["SELECT"] });
  const revoke = ({ principal, privileges }: Grant) =>
    setChange({
      verb: "Revoke",
      principal: { kind: principal.kind, name: principal.name },
      privileges: REVOCABLE.filter((each) => privileges.includes(each)),
    });
  return (
    <>
      <Panel
        query={query}
        what="permissions"
        select={permissionsOf}
        toolbar={
          <Button icon={Plus} onClick={grant}>
            Grant access
          </Button>
        }
      >
        {({ grants, masks, rowFilters }) => (
          <div className="stack">
            {outcome && <Notice>{outcome}</Notice>}
            <Items
              title="Grants"
              heading="Privileges"
              items={grants}
              action={(each) => (
                <Button
                  aria-label={`Revoke from ${each.principal.name}`}
                  disabledReason={whyNotRevocable(each)}
                  onClick={() => revoke(each)}
                >
                  Revoke
                </Button>
              )}
            >
              {({ effect, privileges, columns }) => (
                <>
                  <span
                    className={`badge ${effect === "ALLOW" ? "success" : effect === "DENY" ? "danger" : "warning"}`}
                  >
                    {sentence(effect)}
                  </span>{" "}
                  {privileges.join(", ").toLowerCase()}
                  {columns && <span className="muted"> on {columns.join(", ")}</span>}
                </>
              )}
            </Items>
            <Items title="Column masks" heading="Mask" items={masks}>
              {({ column, type, expression }) => (
                <>
                  {column}: <code>{expression ?? type}</code>
                </>
              )}
            </Items>
            <Items title="Row filters" heading="Filter" items={rowFilters}>
              {({ expression }) =>
                expression === null ? (
                  <span className="muted">Not shown</span>
                ) : (
                  <code>{expression}</code>
                )
              }
            </Items>
          </div>
        )}
      </Panel>
      {change && (
        <AccessDialog
          table={{ urn, name }}
          start={change}
          onClose={(said) => {
            setChange(undefined);
            setOutcome(said);
          }}
        />
      )}
    </>
  );
}

function whyNotRevocable({ isInherited, effect }: Grant): string | undefined {
  if (isInherited) return "It comes from a wider policy. Change that in the policy engine.";
  if (effect !== "ALLOW") return "Denials and exceptions are changed in the policy engine.";
}

interface ItemsProps<Item> {
  title: string;
  heading: string;
  items: Item[];
  action?: (item: Item) => ReactNode;
  children: (item: Item) => ReactNode;
}

function Items<Item extends PolicyRowFragment>({
  title,
  heading,
  items,
  action,
  children,
}: ItemsProps<Item>) {
  return (
    <section className="stack tight">
      <h2>{title}</h2>
      {items.length ? (
        <Table
          className="policies"
          aria-label={title}
          headings={["Who", heading, "Policy", { text: "Action", look: "hidden" }]}
        >
          {items.map((item, index) => (
            <tr key={index}>
              <th scope="row">
                {item.principal.name}{" "}
                <span className="muted small">{item.principal.kind.toLowerCase()}</span>
              </th>
              <td>{children(item)}</td>
              <td>
                <div className="wrap">
                  {item.policy.name ?? `Policy ${item.policy.id}`}
                  {item.isInherited && (
                    <span className="badge">
                      Inherited: {item.policy.tag ?? sentence(item.policy.scope).toLowerCase()}
                    </span>
                  )}
                  {item.isConditional && <span className="badge warning">Conditional</span>}
                </div>
              </td>
              <td className="number">{action?.(item)}</td>
            </tr>
          ))}
        </Table>
      ) : (
        <p className="muted">None</p>
      )}
    </section>
  );
}
