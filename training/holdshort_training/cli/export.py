"""`holdshort-train export`."""

import argparse
import tempfile
from importlib.util import find_spec
from pathlib import Path

from holdshort import InputError, load
from holdshort.console import print_message
from holdshort.storage import read_pack, resolve_model_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pack", metavar="PACK", help="a pack, or the word demo")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIRECTORY", help="new or empty")
    parser.add_argument("--source-only", action="store_true", help="don't build the library")


def run_command(args: argparse.Namespace) -> None:
    output_directory = args.output.resolve()
    if not output_directory.parent.is_dir():
        raise InputError(f"{args.output}: the directory {args.output.parent} does not exist")
    if output_directory.exists() and (not output_directory.is_dir() or any(output_directory.iterdir())):
        raise InputError(f"{args.output} is in use; --output must be a new or empty directory")
    pack = read_pack(resolve_model_path(args.pack))
    model = load(args.pack)
    if not model.forests and not model.occupancy.trained:
        raise InputError(f"{args.pack} holds no trained model to export; `holdshort serve` runs it")
    if find_spec("treelite") and not find_spec("tl2cgen"):
        raise InputError("TL2cgen is missing, and has no build for Arm on Linux or Windows; export elsewhere")

    # Deferred: the compilers take seconds to import, which would delay argument errors.
    from holdshort_training.export import c_generator
    from holdshort_training.export.bundle import write_export

    # Build in a sibling temporary directory and then move, so that a failure leaves no partial output.
    with tempfile.TemporaryDirectory(dir=output_directory.parent, prefix=".export-") as temporary_path:
        staging_directory = Path(temporary_path)
        write_export(pack, model, staging_directory)
        if not model.forests:
            status_message = "The pack has no forests, so there is no library."
        elif args.source_only or not c_generator.has_build_tools():
            cause = "" if args.source_only else "This machine lacks make or a C compiler. "
            status_message = f"{cause}Run `make check` there to build the library."
        else:
            print_message("Compiling the forests ...")
            c_generator.build_and_check_library(staging_directory)
            status_message = "The library passed its test vectors."
        output_directory.mkdir(exist_ok=True)
        for path in list(staging_directory.iterdir()):
            path.rename(output_directory / path.name)
    print_message(f"Wrote {args.output}. {status_message}")
    print_message("These models need features that the host computes. For complete forecasts, run `holdshort serve`.")
