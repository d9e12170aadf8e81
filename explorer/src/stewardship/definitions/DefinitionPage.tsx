import { Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link, useNavigate } from "react-router";

import { narrow } from "../../api/narrow";
import { errorsOf, reloadPage, useGraph } from "../../api/useGraph";
import { answer, useTask } from "../../api/useTask";
import { useIsSteward } from "../../auth/viewer";
import { OwnerChips } from "../../entity/OwnerLink";
import { graphql } from "../../generated";
import type { DefinitionQuery } from "../../generated/graphql";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { Markdown } from "../../ui/Markdown";
import { Panel } from "../../ui/Panel";
import { announce } from "../../ui/Toast";
import { useEdit } from "../../ui/useEdit";
import { Assets } from "../Assets";
import { definitionPath, type Nesting } from "../paths";
import { useIsAmong } from "../useIsAmong";
import { DefinitionForm } from "./DefinitionForm";
import { ChildRows, DefinitionTable } from "./DefinitionTree";
import { NEEDS_STEWARD } from "./fields";
import { BLANK, type Fields, REMOVE, requireUnused, saveDefinition } from "./saving";

const DEFINITION = graphql(`
  query Definition($id: ID!) {
    node(id: $id) {
      __typename
      ... on GlossaryTerm {
        id
        urn
        name
        description
        synonyms
        stewards {
          kind
          name
        }
        ancestors {
          id
          name
        }
        relatedTerms {
          id
          name
        }
        children(first: 0) {
          totalCount
        }
      }
      ... on Domain {
        id
        urn
        name
        description
        stewards {
          kind
          name
        }
        ancestors {
          id
          name
        }
        children(first: 0) {
          totalCount
        }
      }
    }
  }
`);

type Shown = Extract<DefinitionQuery["node"], { urn: string }>;

export function DefinitionPage({ kind, id }: { kind: Nesting; id: string }) {
  const query = useGraph(DEFINITION, { id });
  const select = ({ node }: DefinitionQuery) =>
    kind === "term" ? narrow(node, "GlossaryTerm") : narrow(node, "Domain");
  const above = (query.data && select(query.data)?.ancestors) ?? [];
  const crumbs = (
    <nav className="crumbs muted" aria-label="Above it">
      <Link to={definitionPath(kind)}>{kind === "term" ? "Glossary" : "Domains"}</Link>
      {[...above].reverse().map((each) => (
        <Link key={each.id} to={definitionPath(kind, each.id)}>
          {each.name}
        </Link>
      ))}
    </nav>
  );
  return (
    <Panel query={query} what={`the ${kind}`} select={select} toolbar={crumbs} refreshesPage>
      {(shown) => <Definition kind={kind} shown={shown} />}
    </Panel>
  );
}

function Definition({ kind, shown }: { kind: Nesting; shown: Shown }) {
  const { id, urn, name, description, stewards } = shown;
  const term = narrow(shown, "GlossaryTerm");
  const saved: Fields = {
    name,
    description: description ?? "",
    parent: shown.ancestors?.[0]?.name ?? "",
    stewards,
    synonyms: term?.synonyms ?? [],
    relatedTerms: term?.relatedTerms?.map((each) => each.name) ?? [],
  };
  const edit = useEdit(`definition ${urn}`, saved);
  const added = useEdit(`new under ${urn}`, { ...BLANK, parent: name });
  const [isRemoving, setIsRemoving] = useState(false);
  const [isSteward, isItsSteward] = [useIsSteward(), useIsAmong(stewards)];
  const refusal =
    isSteward || isItsSteward ? undefined : `This needs the steward role, or one of its stewards.`;
  return (
    <div className="stack">
      <div className="wrap">
        <h2 className="subject">{name}</h2>
        <Button icon={Pencil} disabledReason={refusal} onClick={edit.open}>
          Edit
        </Button>
        <Button
          icon={Plus}
          disabledReason={isSteward ? undefined : NEEDS_STEWARD}
          onClick={added.open}
        >
          New {kind} under it
        </Button>
        <Button icon={Trash2} disabledReason={refusal} onClick={() => setIsRemoving(true)}>
          Remove
        </Button>
      </div>
      {isRemoving && <Remove kind={kind} saved={saved} onClose={() => setIsRemoving(false)} />}
      {added.isOpen && <DefinitionForm kind={kind} edit={added} />}
      {edit.isOpen ? (
        <DefinitionForm kind={kind} urn={urn} edit={edit} />
      ) : (
        <>
          {description ? (
            <Markdown>{description}</Markdown>
          ) : (
            <p className="muted">Nobody has described this yet.</p>
          )}
          <dl className="facts">
            <dt>Stewards</dt>
            <dd>{stewards.length ? <OwnerChips owners={stewards} /> : "None of its own"}</dd>
            {saved.synonyms.length > 0 && (
              <>
                <dt>Synonyms</dt>
                <dd>{saved.synonyms.join(", ")}</dd>
              </>
            )}
            {!!term?.relatedTerms?.length && (
              <>
                <dt>Related</dt>
                <dd className="wrap">
                  {term.relatedTerms.map((each) => (
                    <span key={each.id} className="chip">
                      <Link to={definitionPath("term", each.id)}>{each.name}</Link>
                    </span>
                  ))}
                </dd>
              </>
            )}
          </dl>
        </>
      )}
      {!!shown.children?.totalCount && (
        <section className="stack tight">
          <h3>Under it</h3>
          <DefinitionTable kind={kind}>
            <ChildRows kind={kind} id={id} depth={0} />
          </DefinitionTable>
        </section>
      )}
      <Assets field={kind} value={name}>
        {kind === "term"
          ? "Nothing that you see has this term. Add it on a table's page, or to several search results at once."
          : "Nothing that you see is in this domain. Set it on a schema's or a table's page."}
      </Assets>
    </div>
  );
}

function Remove({ kind, saved, onClose }: { kind: Nesting; saved: Fields; onClose: () => void }) {
  const remove = useTask();
  const navigate = useNavigate();
  const mayRestore = useIsSteward();
  const { name } = saved;
  async function restore() {
    await requireUnused(kind, name);
    await saveDefinition(kind, BLANK, saved);
    return undefined;
  }
  async function submit() {
    await (kind === "term" ? answer(REMOVE.term, { name }) : answer(REMOVE.domain, { name }));
    await navigate(definitionPath(kind));
    await reloadPage();
    const undo = () => restore().catch((thrown: Error) => errorsOf(thrown)[0]);
    announce(`Removed the ${kind} ${name}.`, mayRestore ? undo : undefined);
  }
  return (
    <Dialog title={`Remove ${name}`} onClose={onClose}>
      <Form submit="Remove" action={remove} onSubmit={() => remove.run(submit)} onCancel={onClose}>
        <p>
          Its assets lose it, and the {kind}s under it move to the top. Both come back if a steward
          makes a {kind} of this name again.
        </p>
      </Form>
    </Dialog>
  );
}
