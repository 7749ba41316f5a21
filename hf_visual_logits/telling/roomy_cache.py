"""A key-value cache that grows in place. Transformers' own is copied whole for each token, and again for beams."""

from typing import Any

from torch import Tensor
from transformers import DynamicCache, DynamicLayer

_ROOM = 64  # tokens


class RoomyLayer(DynamicLayer):
    """`keys` and `values` [rows, heads, tokens, width] are the starts of longer tensors."""

    def __init__(self, earlier: DynamicLayer) -> None:
        """Beams may swap only with rows that have the same `earlier` states, so those are never moved."""
        super().__init__()
        self._settled = earlier.get_seq_length()
        self._stores: list[Tensor] = []
        self.update(earlier.keys, earlier.values)

    def update(self, key_states: Tensor, value_states: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        if not self.is_initialized:
            self.lazy_initialization(key_states, value_states)
        start, states = self.get_seq_length(), (key_states, value_states)
        end = start + key_states.shape[2]
        if not self._stores or end > self._stores[0].shape[2]:
            old, self._stores = (
                self._stores,
                [new.new_empty(*new.shape[:2], end + _ROOM, new.shape[3]) for new in states],
            )
            for store, kept in zip(self._stores, old, strict=False):
                store[:, :, :start] = kept[:, :, :start]
        for store, new in zip(self._stores, states, strict=True):
            store[:, :, start:end] = new
        self.keys, self.values = (store[:, :, :end] for store in self._stores)
        return self.keys, self.values

    def reorder_cache(self, beam_idx: Tensor) -> None:
        moved = [row for row, source in enumerate(beam_idx.tolist()) if row != source]
        for store in self._stores:
            written = store[:, :, self._settled : self.get_seq_length()]
            written[moved] = written[beam_idx[moved].to(store.device)]


def make_roomy(cache: DynamicCache) -> None:
    """Layers with a sliding window stay as they are."""
    for index, layer in enumerate(cache.layers):
        if type(layer) is DynamicLayer and layer.get_seq_length():
            cache.layers[index] = RoomyLayer(layer)
