import type { ReactNode } from "react";

import { errorAt } from "../api/client";
import type { Loading } from "../api/useGraph";
import { Panel } from "../ui/Panel";
import { Age } from "../ui/Time";
import { Description } from "./Description";
import { Domain, Tags, Terms } from "./Labels";
import { Owners } from "./Owners";
import { Properties } from "./Properties";
import { Trust } from "./Trust";
import { useAbout } from "./useAbout";

interface Props {
  urn: string;
  /** `dt` and `dd` pairs, for the details at the side. */
  facts?: ReactNode;
  /** The query behind `facts`, if they hold a status. Its age is shown above them. */
  status?: Loading<unknown>;
  children?: ReactNode;
}

/** Any entity's description above `children`, beside its owners and tags, all edited in place. */
export function About({ urn, facts, status, children }: Props) {
  const query = useAbout(urn);
  const entity = query.data?.entity;
  return (
    <div className="with-aside">
      <div className="stack">
        <Panel query={query} what="the description" select={(data) => data.entity} bare>
          {(shown) => !errorAt(query.errors, "description") && <Description entity={shown} />}
        </Panel>
        {children}
      </div>
      <aside className="about" aria-label="About">
        {facts && (
          <section>
            <div className="section-heading">
              <h2>Details</h2>
              {status && <Age query={status} />}
            </div>
            <dl className="facts">{facts}</dl>
          </section>
        )}
        {entity && (
          <>
            <Owners entity={entity} />
            <Tags entity={entity} />
            <Terms entity={entity} />
            {!errorAt(query.errors, "domain") && <Domain entity={entity} />}
            <Properties entity={entity} />
            <Trust entity={entity} />
          </>
        )}
      </aside>
    </div>
  );
}
