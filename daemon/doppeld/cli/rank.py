"""doppeld rank"""

import argparse

from doppeld.cli.options import add_matcher


def arguments(parser: argparse.ArgumentParser) -> None:
    add_matcher(parser)


def run(args: argparse.Namespace) -> None:
    from doppeld.cli.stages import begin, endpoint_for

    endpoint, lifecycle = endpoint_for(args), begin(args)

    from doppeld.rank.stage import serve

    serve(args.home, endpoint, lifecycle)
