/** What the viewer owns, and what they follow. */

import { BellOff } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

import { useGraph } from "../api/useGraph";
import { usePages } from "../api/usePages";
import type { Viewer } from "../auth/viewer";
import { Host } from "../entity/Host";
import { Standing } from "../entity/Standing";
import { graphql } from "../generated";
import type { HomeEntityFragment } from "../generated/graphql";
import { Button } from "../ui/Button";
import { EntityLink } from "../ui/EntityLink";
import { titleOf } from "../ui/format";
import { KindIcon } from "../ui/KindIcon";
import { More } from "../ui/More";
import { ActionError } from "../ui/Notice";
import { Card, Nothing, totalOf } from "./Card";
import { useUnfollow } from "./Follow";

graphql(`
  fragment HomeEntity on Entity {
    urn
    kind
    name
    qualifiedName
    ...Hosted
    ...Standing
  }
`);
const OWNED = graphql(`
  query HomeOwned($owners: [String!]!) {
    search(text: "", filter: { owners: $owners }, first: 5) {
      totalCount
      totalIsExact
      nodes {
        entity {
          ...HomeEntity
        }
      }
    }
  }
`);
const FOLLOWING = graphql(`
  query Following($after: String) {
    following(first: 8, after: $after) {
      totalCount
      totalIsExact
      nodes {
        ...HomeEntity
      }
      pageInfo {
        hasNextPage
        endCursor
      }
    }
  }
`);

export function Owned({ viewer }: { viewer: Viewer }) {
  const owners = [`USER:${viewer.username}`, ...viewer.groups.map((group) => `GROUP:${group}`)];
  const query = useGraph(OWNED, { owners });
  const all = `/search?${new URLSearchParams(owners.map((owner) => ["owner", owner]))}`;
  const count = totalOf(query.data?.search);
  return (
    <Card title="What you own" count={count} query={query} select={(data) => data.search}>
      {({ nodes, totalCount }) =>
        nodes.length ? (
          <>
            <ul className="home-list compact">
              {nodes.map(({ entity }) => (
                <Line key={entity.urn} entity={entity} />
              ))}
            </ul>
            {(totalCount ?? 0) > nodes.length && <Link to={all}>See all that you own</Link>}
          </>
        ) : (
          <Nothing>What names you or one of your groups as its owner shows here.</Nothing>
        )
      }
    </Card>
  );
}

export function Following() {
  const pages = usePages(FOLLOWING, {}, (data) => data.following);
  const unfollow = useUnfollow();
  return (
    <Card
      title="What you follow"
      count={totalOf(pages.data?.following)}
      query={pages}
      select={(data) => data.following}
      toolbar={<ActionError error={unfollow.error} />}
    >
      {() =>
        pages.nodes.length ? (
          <>
            <ul className="home-list compact">
              {pages.nodes.map((entity) => (
                <Line key={entity.urn} entity={entity}>
                  <Button
                    variant="quiet"
                    icon={BellOff}
                    label={`Stop following ${entity.name}`}
                    onClick={() => void unfollow.run(entity)}
                  />
                </Line>
              ))}
            </ul>
            <More pages={pages} />
          </>
        ) : (
          <Nothing>Press Follow on any page, and its changes come to your inbox.</Nothing>
        )
      }
    </Card>
  );
}

function Line({ entity, children }: { entity: HomeEntityFragment; children?: ReactNode }) {
  return (
    <li>
      <KindIcon kind={entity.kind} />
      <span className="grow wrap">
        <EntityLink urn={entity.urn}>{titleOf(entity)}</EntityLink>
        <Host of={entity} />
        <Standing entity={entity} />
      </span>
      {children}
    </li>
  );
}
