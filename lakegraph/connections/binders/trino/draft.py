"""A catalog's properties while they are gathered."""

from pydantic import SecretStr

from lakegraph.connections.binders.contract import BindingRequest
from lakegraph.model.errors import BadInput

# Not Trino's. With these an admin accepts that Trino has its own in place of the gateway's.
ENGINE_TRUST = "lakegraph.use-engine-trust-store"
ENGINE_CREDENTIALS = "lakegraph.use-engine-credentials"


class Draft:
    def __init__(self, binding_request: BindingRequest) -> None:
        self.binding_request = binding_request
        self.properties: dict[str, str] = {}
        self.variables: dict[str, str] = {}
        for key, value in binding_request.settings:
            text = value.get_secret_value() if isinstance(value, SecretStr) else value
            if isinstance(text, str) and "${" in text:
                raise BadInput(f"{key}: Trino would read ${{ as one of its own secrets.", [key])

    def add(self, properties: dict[str, str | None]) -> None:
        self.properties |= {key: value for key, value in properties.items() if value}

    def secret(self, key: str) -> str | None:
        """Trino shows a statement's text to other users, so it is sent a reference."""
        secret: SecretStr | None = getattr(self.binding_request.settings, key)
        if not secret:
            return None
        if self.binding_request.sends_secrets:
            return secret.get_secret_value()
        variable = f"LAKEGRAPH_{self.binding_request.connection}__{key}".upper()
        self.variables[variable] = key
        return f"${{ENV:{variable}}}"

    def needs_consent(self, consent: str, reason: str) -> None:
        if self.binding_request.properties.get(consent) != "true":
            message = f"{reason} set the property {consent} to true."
            raise BadInput(message, ["properties", consent])
