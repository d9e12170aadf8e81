import { Bell, BellRing } from "lucide-react";
import { useEffect } from "react";

import { useAction } from "../api/useAction";
import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import { Button } from "../ui/Button";
import { announce, undoBy } from "../ui/Toast";

const FOLLOWED = graphql(`
  query IsFollowed($urn: String!) {
    entity(ref: { urn: $urn }) {
      isFollowed
    }
  }
`);
const FOLLOW = graphql(`
  mutation Follow($urn: String!) {
    follow(input: { ref: { urn: $urn } }) {
      __typename
    }
  }
`);
const UNFOLLOW = graphql(`
  mutation Unfollow($urn: String!) {
    unfollow(input: { ref: { urn: $urn } }) {
      __typename
    }
  }
`);

interface Named {
  urn: string;
  name: string;
}

export function useUnfollow() {
  const action = useAction(UNFOLLOW);
  async function run({ urn, name }: Named) {
    if (await action.run({ urn }))
      announce(`You no longer follow ${name}.`, undoBy(FOLLOW, { urn }));
  }
  return { ...action, run };
}

/** A header has no room for a notice, so a failure is told at the foot of the window. */
export function FollowButton({ entity }: { entity: Named }) {
  const { urn, name } = entity;
  const query = useGraph(FOLLOWED, { urn });
  const isFollowed = query.data?.entity?.isFollowed ?? false;
  const [follow, unfollow] = [useAction(FOLLOW), useUnfollow()];
  useEffect(() => {
    if (follow.error) announce(`You could not follow it. ${follow.error.message}`);
  }, [follow.error]);
  useEffect(() => {
    if (unfollow.error) announce(`You still follow it. ${unfollow.error.message}`);
  }, [unfollow.error]);
  async function start() {
    if (await follow.run({ urn })) announce(`Changes to ${name} now come to your inbox.`);
  }
  return (
    <Button
      className="follow"
      icon={isFollowed ? BellRing : Bell}
      aria-pressed={isFollowed}
      disabled={follow.running || unfollow.running || (!query.data && query.loading)}
      onClick={() => void (isFollowed ? unfollow.run(entity) : start())}
    >
      <span>{isFollowed ? "Following" : "Follow"}</span>
    </Button>
  );
}
