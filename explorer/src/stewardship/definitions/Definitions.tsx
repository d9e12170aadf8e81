import { BookOpen, Plus } from "lucide-react";

import { type Connection, usePages } from "../../api/usePages";
import { useIsSteward } from "../../auth/viewer";
import { graphql } from "../../generated";
import type { DefinitionsQuery } from "../../generated/graphql";
import { Button } from "../../ui/Button";
import { FilterBox, useFilter } from "../../ui/FilterBox";
import { More } from "../../ui/More";
import { Empty } from "../../ui/Notice";
import { Panel } from "../../ui/Panel";
import { useEdit } from "../../ui/useEdit";
import { useUrlState } from "../../ui/useUrlState";
import type { Nesting } from "../paths";
import { DefinitionForm } from "./DefinitionForm";
import { DefinitionPage } from "./DefinitionPage";
import { type Definition, DefinitionRows, DefinitionTable } from "./DefinitionTree";
import { NEEDS_STEWARD } from "./fields";
import { BLANK } from "./saving";

const DEFINITIONS = graphql(`
  query Definitions($areTerms: Boolean!, $text: String, $isTop: Boolean!, $after: String) {
    glossaryTerms(nameContains: $text, topLevel: $isTop, first: 50, after: $after)
      @include(if: $areTerms) {
      nodes {
        ...TermRow
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
    domains(nameContains: $text, topLevel: $isTop, first: 50, after: $after) @skip(if: $areTerms) {
      nodes {
        ...DomainRow
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

const PURPOSES = {
  term: "A term says what a word of the business means, and which data has it.",
  domain: "A domain is a part of the business that data belongs to.",
};

const listOf = (data: DefinitionsQuery): Connection<Definition> | null | undefined =>
  data.glossaryTerms ?? data.domains;

/** The glossary or the domains: their tree, or the page of the chosen one. */
export function Definitions({ kind }: { kind: Nesting }) {
  const [id] = useUrlState(kind);
  return id ? <DefinitionPage key={id} kind={kind} id={id} /> : <Tree kind={kind} />;
}

function Tree({ kind }: { kind: Nesting }) {
  const text = useFilter();
  const variables = { areTerms: kind === "term", text, isTop: !text };
  const pages = usePages(DEFINITIONS, variables, listOf, { keepPrevious: true });
  const added = useEdit(`new ${kind}`, BLANK);
  const refusal = useIsSteward() ? undefined : NEEDS_STEWARD;
  return (
    <div className="stack">
      {added.isOpen && <DefinitionForm kind={kind} edit={added} />}
      <Panel
        query={pages}
        what={`${kind}s`}
        select={listOf}
        refreshesPage
        toolbar={
          <>
            <FilterBox label={`Filter ${kind}s`} />
            <Button icon={Plus} disabledReason={refusal} onClick={added.open}>
              New {kind}
            </Button>
          </>
        }
      >
        {() =>
          pages.nodes.length ? (
            <>
              <DefinitionTable kind={kind}>
                {pages.nodes.map((each) => (
                  <DefinitionRows
                    key={each.id}
                    kind={kind}
                    definition={each}
                    depth={text ? undefined : 0}
                  />
                ))}
              </DefinitionTable>
              <More pages={pages} />
            </>
          ) : (
            <Empty
              icon={BookOpen}
              title={text ? `No ${kind} matches` : `There are no ${kind}s yet`}
            >
              {!text && PURPOSES[kind]}
            </Empty>
          )
        }
      </Panel>
    </div>
  );
}
