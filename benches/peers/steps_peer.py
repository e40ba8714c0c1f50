"""Many cases of train_peer.py: the seconds of each, one to a line, or 0 if it fails.

usage: steps_peer.py ['ARGUMENTS OF train_peer.py'...]

Without arguments it says that it is ready, and answers each line of its input. One process takes
them all, since importing a peer takes longer than most.
"""

import sys
import traceback
import warnings

import torch
from train_peer import parse_arguments, train

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if not sys.argv[1:]:
        print("ready", flush=True)
    for case in sys.argv[1:] or sys.stdin:
        args = parse_arguments(case.split())
        if args.peer == "pyg-compile":
            # Or else a second graph would be compiled for dynamic shapes, which is slower.
            torch.compiler.reset()
        try:
            print(train(args)[0], flush=True)
        except RuntimeError:
            traceback.print_exc()
            print(0, flush=True)
