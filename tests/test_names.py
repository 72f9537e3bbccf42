"""A type's name means one thing throughout the source."""

import ast
from collections import Counter

from support.reference import ROOT


def test_no_type_is_named_twice():
    names = Counter()
    for path in (*ROOT.glob("pubbias_core/**/*.py"), *ROOT.glob("xl_addin/**/*.py")):
        for node in ast.parse(path.read_text("utf-8")).body:
            target = node.targets[0] if isinstance(node, ast.Assign) else node
            name = node.name if isinstance(node, ast.ClassDef) else getattr(target, "id", "")
            if name[:1].isupper() and not name.isupper():
                names[name] += 1
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
