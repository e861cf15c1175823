"""The reports of load-graph-to-redis and update-graph, and the facts that check-graph shows too."""

from collections.abc import Mapping

from headrace.graphs import FeatureType, LoadResult, Receipt, Relation, UpdateResult
from headrace.phrases import counted, first_few, human_bytes
from headrace.reports import Bars, Facts, Notes, Page, Section, Table


def load_report(result: LoadResult) -> Page:
    receipt, memory = result.receipt, human_bytes(result.estimated_bytes)
    if receipt.dry_run:
        verdict = (
            f"Dry run: {size_of(receipt)} would take about {memory} of server memory. Nothing was written."
        )
    elif result.skipped:
        verdict = f"This graph of {size_of(receipt)} is already loaded and intact, so nothing was sent."
    else:
        verdict = f"Loaded {size_of(receipt)}, in about {memory} of server memory."
    masters = [
        (
            master.address,
            master.buckets,
            _bytes(master.estimated_bytes),
            _bytes(master.used_bytes),
            _bytes(master.limit_bytes),
        )
        for master in result.masters
    ]
    degrees = {"In-degree": result.in_degrees, "Out-degree": result.out_degrees}
    if receipt.undirected:
        degrees = {"Degree": result.in_degrees}
    sections: list[Section] = [
        Notes("Warnings", result.warnings),
        *graph_facts(receipt),
        Facts(
            "Degrees, over all types and relations" if len(receipt.relations) > 1 else "Degrees",
            {name: _spread(counts) for name, counts in degrees.items()},
        ),
        *(
            Bars(f"Nodes by {name.lower()}", _doubling_bins(counts), log=True)
            for name, counts in degrees.items()
        ),
        Table("Masters", ["Address", "Buckets", "This graph (estimate)", "In use before", "Limit"], masters),
    ]
    if len(masters) > 1:
        shares = {master.address: master.estimated_bytes for master in result.masters}
        fullest = max(master.buckets for master in result.masters) * len(masters) / receipt.num_buckets
        sections.append(
            Bars(f"Balance over masters: the fullest has {fullest:.2f} times the mean", shares, "bytes")
        )
    sections.append(Notes("How the input was read", result.notes))
    return Page(
        "load-graph-to-redis", "warning" if result.warnings else "ok", verdict, sections, result.warnings
    )


def update_report(result: UpdateResult) -> Page:
    receipt = result.receipt
    counts = {
        "new node": result.added_nodes,
        "new edge": result.added_edges,
        "changed feature row": result.changed_rows,
    }
    changes = [counted(count, noun) for noun, count in counts.items() if count]
    changes += [f"the new feature {name}" for name in result.added_features]
    if result.skipped:
        verdict = f"{result.notes[-1]} The graph has {size_of(receipt)}."
    elif receipt.dry_run:
        verdict = f"Dry run: {', '.join(changes)} would make {size_of(receipt)}. Nothing was written."
    else:
        verdict = f"Updated with {', '.join(changes)}. The graph now has {size_of(receipt)}."
    notes = result.notes[:-1] if result.skipped else result.notes
    sections = [
        Notes("Warnings", result.warnings),
        *graph_facts(receipt),
        Notes("How the input was read", notes),
    ]
    return Page("update-graph", "warning" if result.warnings else "ok", verdict, sections, result.warnings)


def size_of(receipt: Receipt) -> str:
    turned = sum(relation.count for relation in receipt.relations.values() if relation.reverse_of)
    size = f"{counted(receipt.num_nodes, 'node')} and {counted(receipt.num_edges, 'edge')}"
    return f"{size} ({turned:,} of them in reverse relations)" if turned else size


def graph_facts(receipt: Receipt) -> list[Section]:
    facts: dict[str, str | int] = {
        "Generation": receipt.generation,
        "Namespace": receipt.namespace or "none",
        "Buckets": receipt.num_buckets,
        "Indexes": ", ".join(receipt.indexes),
        "Edges": "undirected, stored in both directions" if receipt.undirected else "directed",
    }
    owners = {"node": receipt.node_features, "edge": receipt.edge_features}
    sections: list[Section] = [Facts("Graph", facts)]
    if receipt.node_types:
        names = {key: " ".join(key) for key in receipt.relations}
        owners = {name: kind.features for name, kind in receipt.node_types.items()}
        owners |= {
            names[key]: kind.features for key, kind in receipt.relations.items() if not kind.reverse_of
        }
        nodes = [(name, kind.count) for name, kind in receipt.node_types.items()]
        edges = [(names[key], kind.count, _traits(kind, receipt)) for key, kind in receipt.relations.items()]
        sections += [
            Table("Node types", ["Type", "Nodes"], nodes),
            Table("Relations", ["Relation", "Edges", "Properties"], edges),
        ]
    features = [
        (name, owner, " x ".join(map(str, feature.shape)) or "scalar", _values(feature))
        for owner, named in owners.items()
        for name, feature in named.items()
    ]
    return [*sections, Table("Features", ["Name", "Belongs to", "Shape", "Type"], features)]


def _traits(relation: Relation, receipt: Receipt) -> str:
    traits = {
        f"times ({receipt.time_unit or 'as given'}, {receipt.time_dtype})": relation.timed,
        "weights": relation.weighted,
        "both directions": relation.undirected,
        f"the reverse of {relation.reverse_of}": bool(relation.reverse_of),
    }
    return ", ".join(trait for trait, has in traits.items() if has)


def _values(feature: FeatureType) -> str:
    if feature.categories:
        return f"{feature.dtype}, for {first_few(feature.categories)}"
    return f"{feature.dtype}, from {first_few(feature.columns)}" if feature.columns else feature.dtype


def _bytes(size: int | None) -> str:
    return "unknown" if size is None else human_bytes(size)


def _spread(counts: Mapping[int, int]) -> str:
    mean = sum(degree * count for degree, count in counts.items()) / sum(counts.values())
    return f"mean {mean:,.1f}, highest {max(counts):,}, nodes without edges {counts.get(0, 0):,}"


def _doubling_bins(counts: Mapping[int, int]) -> dict[str, float]:
    """Groups degrees as 0, 1, 2 to 3, 4 to 7 and so on."""
    bins = dict.fromkeys(range(min(counts).bit_length(), max(counts).bit_length() + 1), 0)
    for degree, count in counts.items():
        bins[degree.bit_length()] += count
    return {
        (f"{2 ** (bits - 1):,} to {2**bits - 1:,}" if bits > 1 else str(bits)): bins[bits] for bits in bins
    }
