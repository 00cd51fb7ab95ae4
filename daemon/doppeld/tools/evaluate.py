"""Set ``doppeld evaluate`` up from the home and the options, run it, and write its report."""

import argparse
import contextlib
import hashlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from doppel.errors import DoppelError
from doppel.evaluation import methods
from doppel.evaluation.data.datasets import Dataset, read_dataset, read_folder
from doppel.evaluation.experiments.illustrations import read_named_pairs
from doppel.evaluation.experiments.overlap import refuse_known_people, suspected_doubles
from doppel.evaluation.experiments.run import evaluate
from doppel.evaluation.report.page import as_html, as_json
from doppel.evaluation.trial import EvaluationPlan, Result
from doppel.finder import FaceFinder
from doppel.library import Library
from doppel.library.building import build_library
from doppel.models.packs import find_pack, pack_names
from doppel.recognizer import Recognizer
from doppeld.home import publish, replace_file
from doppeld.installation.models import choice, open_library
from doppeld.processes.parallel import parallel_map
from doppeld.store.database import Store
from doppeld.terminal import emit, progress_bar, remark
from doppeld.tools.feature_cache import VERSION, FeatureCache

PAPERS_K = 100


def run_evaluation(args: argparse.Namespace) -> None:
    """The home is only read. Whatever can be refused is refused before the long work."""
    pack, installed = choice(Store(args.home))
    models = _packs_at_hand(args, pack)
    datasets = [read_dataset(path, args.photos) for path in args.data]
    named_pairs = read_named_pairs(args.look_alikes) if args.look_alikes else []
    sources = read_folder(args.library) if args.library else None
    folder = args.cache or args.out / "cache"
    for private in (args.out, folder):
        private.mkdir(0o700, parents=True, exist_ok=True)
    library = _build(sources, pack, models[pack], folder) if sources else open_library(args.home, installed)
    for dataset in datasets:
        refuse_known_people(library, dataset)

    networks = {name: methods.network(name, pack, files) for name, files in models.items()}
    doubles: dict[str, str] = {}
    with contextlib.closing(FeatureCache(folder, lambda name: FaceFinder(name, models[name]))) as cache:
        if sources:
            for dataset in datasets:
                doubles |= suspected_doubles(cache, networks.get("opencv", networks["builtin"]), sources, dataset)
            for one, other in doubles.items():
                remark(f"{one} is left out of the Library: the face seems to be that of {other}, who is tested.")
            library = _build(sources, pack, models[pack], folder, doubles)
        lists = Recognizer(pack, library, models[pack], "doppelganger")
        results = evaluate(_setup(args, cache, lists, models, networks), datasets, args.only, named_pairs)
    results["library"] |= {"name": sources.name if sources else "the installed one", "left_out": doubles}

    page, data = args.out / "report.html", args.out / "report.json"
    replace_file(data, as_json(results).encode())
    replace_file(page, as_html(results, not args.no_faces).encode(errors="replace"))
    for record, text in _headlines(results):
        emit(args, record, text)
    emit(
        args,
        {"html": str(page), "json": str(data), "cache": str(folder)},
        f"Wrote {page} and {data}. The cache in {folder} holds faces: delete it when you are done.",
    )


def _packs_at_hand(args: argparse.Namespace, installed: str) -> dict[str, Path]:
    """The folder of each pack's files. Nothing is downloaded."""
    folders = [args.home.models, *map(Path, filter(None, [os.environ.get("DOPPELD_MODELS_DIR")]))]
    found = {}
    for name in pack_names(args.home.models):
        pack = find_pack(name, args.home.models)
        complete = [folder for folder in folders if all((folder / file.name).is_file() for file in pack.files)]
        if complete or name == installed:
            found[name] = (complete or folders)[0]
        elif args.methods and name in args.methods:
            raise DoppelError(f"the {name} pack is not installed; `doppeld models use {name}` fetches it")
        elif not args.methods:
            remark(f"The {name} pack is not installed, so it is left out.")
    return found


def _build(sources: Dataset, pack: str, models: Path, folder: Path, without: Collection[str] = ()) -> Library:
    people: dict[str, list[Path]] = {name: [] for name in sources.people}
    for photo, owner in zip(sources.photos, sources.owners, strict=True):
        people[sources.people[owner]].append(photo.path)
    people = {name: paths for name, paths in people.items() if name not in without}
    recipe = VERSION, pack, list(people), sources.owners.tolist(), [photo.digest for photo in sources.photos]
    path = folder / f"{hashlib.sha256(ascii(recipe).encode()).hexdigest()[:16]}.library"
    if not path.exists():
        draft = path.with_suffix(f".{os.getpid()}")
        try:
            draft.touch(0o600)
            with progress_bar("Building the Library", len(sources.photos), "photo") as bar:
                build_library(people, FaceFinder(pack, models), draft, bar.update, parallel_map)
            publish(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    return Library.open(path)


def _setup(
    args: argparse.Namespace,
    cache: FeatureCache,
    lists: Recognizer,
    models: dict[str, Path],
    networks: dict[str, methods.Feature],
) -> EvaluationPlan:
    size = lists.library.size
    k = args.k or min(PAPERS_K, max(1, size // 2))
    if k > size:
        raise DoppelError(f"-k is {k}, but the Library has only {size} people")
    fused = [methods.product_method(Recognizer(pack, lists.library, folder)) for pack, folder in models.items()]
    every = [
        *methods.classical_methods(lists.pack),
        methods.equation_3(lists, k),
        methods.product_method(lists),
        *fused,
    ]
    return EvaluationPlan(
        source=cache,
        lists=lists,
        methods=[method for method in every if not args.methods or method.name in args.methods],
        networks=list(networks.values()),
        k=k,
        pairs=args.pairs,
        subspaces=not args.methods or "subspace" in args.methods,
    )


def _headlines(results: Result) -> Iterator[tuple[Result, str]]:
    for dataset in results["datasets"]:
        for experiment, reason in dataset["skipped"].items():
            remark(f"{dataset['name']}: {experiment} was not run: {reason}")
        for protocol in dataset["experiments"].get("verification", {}).get("protocols", []):
            accuracies = {row["method"]: row["accuracy"] for row in protocol["methods"]}
            lines = [f"{dataset['name']}: {protocol['title']} (accuracy at equal error, %)"]
            lines += [f"  {row['title']:26}{row['accuracy']:6.1f}" for row in protocol["methods"]]
            yield {"dataset": dataset["name"], "protocol": protocol["title"], "accuracy": accuracies}, "\n".join(lines)
