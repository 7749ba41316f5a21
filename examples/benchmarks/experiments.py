"""The paper's experiments on any albums file, with two controls. A stopped run goes on where it was."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from tables import print_results, print_setup
from workspace import System, Workspace, arguments

from hf_visual_logits.formats.stories import read_stories

METRICS = "bleu,meteor,rouge_l,cider,match,perplexity,repeat,distinct,photos"
KEYS = ("meteor", "bleu1", "bleu4", "rouge_l", "cider", "match", "perplexity", "repeat", "distinct2", "photo_score")
TESTED = ("cider", "match")

# Only the count of sentences is kept, so that every system tells as much.
BLIND = {"rule": "additive", "num_candidates": None, "strength": 0, "degeneration_penalty": 0}
SAMPLING = {"top-k": {"top_k": 40}, "nucleus": {"top_k": 0, "top_p": 0.95}}
SWEEPS = {"num_candidates": ("K", (5, 15, 30, 45, 60, 75)), "strength": ("γ", (0.25, 0.5, 1, 2, 4))}
PAPER = {"num_candidates": 45, "strength": 1}
USABLE = {"rule": "additive", "repeat_penalty": 1.5}
# The runs that pass every candidate through the scorer.
SLOW_PARTS: dict[str, dict[str, dict[str, Any]]] = {
    "methods": {"`paper`": {}, "`paper`, made usable": USABLE, "`magic`": {"preset": "magic"}},
    "aggregates": {"`paper`": {}} | {f"`{name}`": {"aggregate": name} for name in ("max", "mean", "local")},
    **{name: {f"{symbol} = {v}": {name: v} for v in values} for name, (symbol, values) in SWEEPS.items()},
}


def baselines(workspace: Workspace, model: str) -> dict[str, Path]:
    default = workspace.tell("default", System(model))
    files = {"`default`": default, "`fast`": workspace.tell("fast", System(model, "fast"))}
    for name, options in SAMPLING.items():
        files[f"{name} sampling"] = workspace.tell(name, System(model, "paper", BLIND, {"do_sample": True, **options}))
    files["control: no photos"] = workspace.tell("no-photos", System(model, settings={"lexicon": False, "strength": 0}))

    # Search is greedy, so the story of the next album's photos has been told already.
    told, ids = read_stories(default), [album.id for album in workspace.albums]
    moved = {id: told[other].text for id, other in zip(ids, ids[1:] + ids[:1], strict=True)}
    files["control: another album's photos"] = workspace.write(
        "other-photos", {"model": model}, lambda batch: [{"id": album.id, "story": moved[album.id]} for album in batch]
    )
    return files


def slow_runs(workspace: Workspace, model: str, albums: int | None, part: str, candidates: int) -> dict[str, Path]:
    """Each file is named after its changes to `paper`, so that the parts share a run that they have in common."""
    files, paper = {}, {"num_candidates": candidates}
    for label, changes in SLOW_PARTS[part].items():
        settings = paper | changes
        preset = settings.pop("preset", "paper")
        name = "-".join([preset, *(f"{key}={value}" for key, value in settings.items() if value != PAPER.get(key))])
        files[label] = workspace.tell(name, System(model, preset, settings), albums, batch_size=1)
    return files


def plot_sweep(results: dict[str, dict[str, Any]], setting: str, path: Path) -> None:
    symbol, values = SWEEPS[setting]
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    for axes, key in zip(figure.subplots(1, 3), ("cider", "match", "perplexity"), strict=True):
        axes.plot(values, [result[key] for result in results.values()], marker="o")
        if all(intervals := [result["intervals"][key] for result in results.values()]):  # Few albums give none.
            axes.fill_between(values, *zip(*intervals, strict=True), alpha=0.2)
        axes.set(xlabel=symbol, title=key)
    figure.savefig(path)


def main() -> None:
    parts = ["baselines", *SLOW_PARTS, "corpora"]
    parser = arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--slow-albums", type=int, metavar="N", help="albums for the paper's presets (default: all)")
    parser.add_argument("--candidates", type=int, default=45, metavar="K", help="for them (default: %(default)s)")
    parser.add_argument("--corpora", nargs="+", type=Path, default=[], help="such as ROCStories and WritingPrompts")
    parser.add_argument("--stock", default="openai-community/gpt2", help="the model to train on each of them")
    parser.add_argument("--minutes", type=float, default=30, help="of training on each (default: %(default)s)")
    args = parser.parse_args()
    workspace, slow = Workspace(args), {"num_candidates": args.candidates}
    print_setup()

    if "baselines" in args.parts:
        print_results(workspace.score(workspace.peer | baselines(workspace, args.model), METRICS), KEYS, TESTED)
    for part in filter(SLOW_PARTS.__contains__, args.parts):
        results = workspace.score(slow_runs(workspace, args.model, args.slow_albums, part, args.candidates), METRICS)
        print_results(results, KEYS, TESTED)
        if part in SWEEPS:
            plot_sweep(results, part, workspace.folder / f"{part}.svg")
    if "corpora" in args.parts and args.corpora:
        files = {}
        for corpus in args.corpora:  # Neither cues nor the `paper` preset use the lexicon, which comes from VIST.
            model = workspace.train(corpus.stem, corpus, "--model", args.stock, "--no-cues", "--minutes", args.minutes)
            files[corpus.name] = workspace.tell(corpus.stem, System(model, "paper", slow), args.slow_albums, 1)
        print_results(workspace.score(files, METRICS), KEYS)


if __name__ == "__main__":
    main()
