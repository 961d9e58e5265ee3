"""J48 with non-default options, compared with the output of an installed Weka."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from Orange.data import Table

from orangecontrib.infogain import ID3Learner

WEKA_JAR = Path("/usr/share/java/weka.jar")
WEKA_SAMPLES_DIRECTORY = Path("/usr/share/doc/weka/examples")
requires_weka = pytest.mark.skipif(
    not (WEKA_JAR.exists() and shutil.which("java")), reason="needs Debian's weka package"
)
pytestmark = [pytest.mark.slow, requires_weka]


@pytest.mark.parametrize("name", ["soybean", "credit-g", "labor", "vote", "ionosphere"])
@pytest.mark.parametrize(("confidence", "min_leaf"), [(0.02, 1), (0.1, 5), (0.5, 3), (0.25, 15)])
def test_c45_equals_j48_for_non_default_confidence_and_min_leaf(name, confidence, min_leaf):
    path = str(WEKA_SAMPLES_DIRECTORY / f"{name}.arff")
    options = ["-t", path, "-C", str(confidence), "-M", str(min_leaf), "-no-cv"]
    command = ["java", "-cp", WEKA_JAR, "weka.classifiers.trees.J48", *options]
    output = subprocess.check_output(command, text=True, timeout=120)
    expected = re.search(r"J48 pruned tree.*Size of the tree : \t\d+\n", output, re.DOTALL)
    model = ID3Learner("c45", confidence=confidence, min_leaf=min_leaf)(Table(path))
    assert model.to_text() == expected.group()
