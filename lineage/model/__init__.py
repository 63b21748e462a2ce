"""Language models behind the chat-completions protocol."""

from lineage.model.model import Model as Model
