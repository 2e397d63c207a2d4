"""Records in one folder the answers for the Parquet files in another, and links to each as NAME.in."""

import glob
import os
import sys

import answers

os.chdir(sys.argv[1])
for path in sorted(glob.glob(os.path.join(sys.argv[2], "*.parquet"))):
    answers.expect_each(path)
    os.symlink(path, os.path.basename(path) + ".in")
answers.save()
