import { useGraph } from "../api/useGraph";
import { graphql } from "../generated";
import type { ViewerQuery } from "../generated/graphql";

export type Viewer = ViewerQuery["viewer"];

export const VIEWER = graphql(`
  query Viewer {
    viewer {
      username
      workspace
      roles
      groups
    }
  }
`);

export function useViewer() {
  return useGraph(VIEWER, {}, { isShared: true });
}

export function useIsSteward(): boolean {
  const roles = useViewer().data?.viewer.roles ?? [];
  return roles.includes("steward") || roles.includes("platform_admin");
}
