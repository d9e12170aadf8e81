/** Each facet is a parameter of the URL, named as the facet in lower case. */

import type {
  CurationGap,
  EntityKind,
  FacetField,
  QualityStatus,
  SearchFilter,
} from "../generated/graphql";
import { sentence } from "../ui/format";
import { KINDS } from "../ui/KindIcon";
import { platformOf } from "../ui/platforms";

export const FACETS: Record<FacetField, string> = {
  KIND: "Kind",
  PLATFORM: "Platform",
  DOMAIN: "Domain",
  TAG: "Tag",
  OWNER: "Owner",
  TERM: "Glossary term",
  CERTIFIED: "Certification",
  DEPRECATED: "Deprecation",
  GAP: "Needs attention",
  QUALITY: "Quality",
};

/** The parameter by which a term or domain also stands for those under it. */
export const NESTED = "nested";

export const isYesOrNo = (field: FacetField) => field === "CERTIFIED" || field === "DEPRECATED";

export function chosen(params: URLSearchParams, field: FacetField): string[] {
  return params.getAll(field.toLowerCase());
}

export function filterOf(params: URLSearchParams): SearchFilter {
  const flag = (field: FacetField) => chosen(params, field).map((value) => value === "true")[0];
  return {
    // The API refuses a value that it does not know, and the page shows that.
    kinds: chosen(params, "KIND") as EntityKind[],
    gaps: chosen(params, "GAP") as CurationGap[],
    quality: chosen(params, "QUALITY") as QualityStatus[],
    platforms: chosen(params, "PLATFORM"),
    domains: chosen(params, "DOMAIN"),
    tags: chosen(params, "TAG"),
    owners: chosen(params, "OWNER"),
    terms: chosen(params, "TERM"),
    certified: flag("CERTIFIED"),
    deprecated: flag("DEPRECATED"),
    includeNested: params.has(NESTED),
  };
}

export function labelOf(field: FacetField, value: string): string {
  if (field === "KIND" && value in KINDS) return KINDS[value as EntityKind].label;
  if (field === "PLATFORM") return platformOf(value).label;
  if (field === "OWNER") return value.replace(/^USER:/, "").replace(/^GROUP:(.*)/s, "$1 (group)");
  if (field === "GAP" || field === "QUALITY") return sentence(value);
  if (isYesOrNo(field)) return sentence(value === "true" ? field : `NOT_${field}`);
  return value;
}

export function searchPath(field: FacetField, value: string): string {
  return `/search?${new URLSearchParams({ [field.toLowerCase()]: value })}`;
}
