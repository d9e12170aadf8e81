import { useEffect } from "react";

import { request } from "../api/client";
import { useAction } from "../api/useAction";
import { queryClient, useGraph } from "../api/useGraph";
import { Host } from "../entity/Host";
import { graphql } from "../generated";
import { Button } from "../ui/Button";
import { EntityLink } from "../ui/EntityLink";
import { KindIcon } from "../ui/KindIcon";
import { ActionError, ErrorNotice, Warnings } from "../ui/Notice";
import { Ago } from "../ui/Time";

const RECENTS = graphql(`
  query Recents {
    recentlyViewed(first: 6) {
      at
      dataset {
        urn
        kind
        name
        qualifiedName
        platform
        ...Hosted
      }
    }
  }
`);
const RECORD = graphql(`
  mutation RecordView($urn: String!) {
    recordView(input: { ref: { urn: $urn } }) {
      __typename
    }
  }
`);
const CLEAR = graphql(`
  mutation ClearRecents {
    clearRecentlyViewed
  }
`);

export function useRecents(enabled = true) {
  return useGraph(RECENTS, {}, { enabled });
}

export function useRecordedView(datasetUrn: string | undefined): void {
  useEffect(() => {
    if (!datasetUrn) return;
    void request(RECORD, { urn: datasetUrn }).then(() =>
      queryClient.invalidateQueries({ queryKey: [RECENTS.toString()] }),
    );
  }, [datasetUrn]);
}

export function Recents() {
  const query = useRecents();
  const clear = useAction(CLEAR);
  const views = query.data?.recentlyViewed ?? [];
  if (!views.length && !query.errors.length && !query.warnings) return null;
  return (
    <section className="stack tight" aria-label="Recently viewed">
      <div className="section-heading">
        <h2>Recently viewed</h2>
        <Button variant="quiet" onClick={() => void clear.run({})}>
          Clear
        </Button>
      </div>
      <ErrorNotice error={query.errors[0]} onRetry={query.refresh} />
      <ActionError error={clear.error} />
      <Warnings messages={query.warnings} />
      <div className="cards">
        {views.map(({ at, dataset }) => (
          <EntityLink key={dataset.urn} urn={dataset.urn} className="card">
            <span className="row">
              <KindIcon kind={dataset.kind} />
              <strong className="truncate grow">{dataset.name}</strong>
              <span className="muted small">
                <Ago at={at} />
              </span>
            </span>
            <span className="muted small truncate">
              {dataset.qualifiedName}
              <Host of={dataset} />
            </span>
          </EntityLink>
        ))}
      </div>
    </section>
  );
}
