"""A part's verdict from the store."""

from backbead.core.rig import Rig
from backbead.core.states import COMPLETE, IGNORE
from backbead.core.words import kind
from backbead.engine.parts import PartRecord, PartWeld, kind_of, part_record
from backbead.live.store.database import Store
from backbead.live.store.history import NotFoundError, WeldDetail, stored_rig, welds_of_part


def stored_part(store: Store, part: str, present: Rig) -> PartRecord:
    """Its seams are those that the rig listed when it was welded, or else the `present` rig's."""
    welds = [_part_weld(store, one) for one in welds_of_part(store, part)]
    if not welds:
        raise NotFoundError("no weld has this part's id.")
    return part_record(part, welds, welds[-1].rig if kind_of(part, welds[-1].rig) else present)


def _part_weld(store: Store, stored: WeldDetail) -> PartWeld:
    problem = None if stored.result else "It is still being welded."
    for labelling in stored.labels[-1:]:
        for span in (span for span in labelling.spans if span.state not in (COMPLETE, IGNORE)):
            problem = f"{labelling.name} has labelled it with {kind(span.state)}."
    return PartWeld(
        name=stored.name,
        seam=stored.seam,
        job=stored.job,
        rig=stored_rig(store, stored.rig),
        result=stored.as_result(),
        problem=problem,
        model=(stored.model_name, stored.model) if stored.model else None,
        started=stored.started,
        link=f"/api/welds/{stored.id}/report" if stored.result and stored.spans else None,
    )
