"""The networks, in torch. Importing this registers them for stock `from_pretrained`."""

from medrel.models import configs

__all__ = ["configs"]
