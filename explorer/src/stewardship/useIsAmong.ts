import { useViewer } from "../auth/viewer";
import type { OwnerInput } from "../generated/graphql";

/** Whether the user is one of these owners, or in one of these groups. */
export function useIsAmong(owners: OwnerInput[]): boolean {
  const viewer = useViewer().data?.viewer;
  return owners.some(({ kind, name }) =>
    kind === "USER" ? name === viewer?.username : viewer?.groups.includes(name),
  );
}
