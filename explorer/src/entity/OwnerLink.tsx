import "./entity.css";

import { User, Users } from "lucide-react";
import { Link } from "react-router";

import type { ContactInput, OwnerInput, OwnerKind } from "../generated/graphql";
import { ownerPath } from "../stewardship/paths";
import { ExternalLink } from "../ui/ExternalLink";
import { sentence } from "../ui/format";

/** An owner's name, which leads to their page. */
export function OwnerLink({ owner }: { owner: OwnerInput }) {
  const Icon = owner.kind === "GROUP" ? Users : User;
  return (
    <>
      <Icon size={12} role="img" aria-label={sentence(owner.kind)} />
      <Link to={ownerPath(owner)}>{owner.name}</Link>
    </>
  );
}

export function OwnerChips({ owners }: { owners: OwnerInput[] }) {
  return (
    <span className="wrap chips">
      {owners.map((owner) => (
        <span key={owner.kind + owner.name} className="chip">
          <OwnerLink owner={owner} />
        </span>
      ))}
    </span>
  );
}

export function ContactLink({ kind, value }: ContactInput) {
  return <ExternalLink href={kind === "EMAIL" ? `mailto:${value}` : value}>{value}</ExternalLink>;
}

interface KindProps {
  label: string;
  kind: OwnerKind;
  onChange: (kind: OwnerKind) => void;
}

export function OwnerKindSelect({ label, kind, onChange }: KindProps) {
  return (
    <select
      aria-label={label}
      value={kind}
      onChange={(event) => onChange(event.target.value as OwnerKind)}
    >
      <option value="USER">User</option>
      <option value="GROUP">Group</option>
    </select>
  );
}
