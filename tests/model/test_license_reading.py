"""Licences as distributions, Maven and PyPI spell them, and what the policy makes of each."""

import random

import pytest

from kit.model import license_names
from kit.model.license_reading import Joined, read
from kit.model.license_rules import LicenseRules


def shown(meaning):
    if isinstance(meaning, Joined):
        return "(" + (" OR " if meaning.is_choice else " AND ").join(map(shown, meaning.parts)) + ")"
    ids = "|".join(sorted(meaning.ids)) if len(meaning.ids) < 3 else min(meaning.ids, key=len)[:3] + "*"
    return ("~" if meaning.is_variant else "") + (ids or "?") + (" WITH" if meaning.addition else "")


@pytest.mark.parametrize(
    ("stated", "meant"),
    [
        ("GPLv3+", "GPL-3.0-or-later"),
        ("GPL (>= 2)", "GPL-2.0-or-later"),
        ("GNU Public License 3", "GPL-3.0-only"),
        ("GPLV2", "GPL-2.0-only"),
        ("GPL+", "GPL-1.0-or-later"),
        ("LGPLv2+", "LGPL-2.0-or-later|LGPL-2.1-or-later"),
        ("ASL 2.0", "Apache-2.0"),
        ("MPLv1.1", "MPL-1.1"),
        ("BSD with advertising", "BSD-4-Clause"),
        ("GPLv3+ with exceptions", "GPL-3.0-or-later WITH"),
        ("(GPLv2+ or AFL) and ASL 2.0", "((GPL-2.0-or-later OR AFL*) AND Apache-2.0)"),
        ("LicenseRef-Callaway-BSD", "0BS*"),
        ("GPL-2+", "GPL-2.0-or-later"),
        ("Expat", "MIT"),
        ("BSD-3-clause-Regents", "~BSD-3-Clause"),
        ("GPL-2+ or Artistic-2, and Expat", "((GPL-2.0-or-later OR Artistic-2.0) AND MIT)"),
        ("GPL2+ LGPL2.1+ MIT", "(GPL-2.0-or-later AND LGPL-2.1-or-later AND MIT)"),
        ("custom:OpenLDAP", "OLD*"),
        ("GPL-2.0+ ; LGPL-2.1+", "(GPL-2.0-or-later AND LGPL-2.1-or-later)"),
        ("SUSE-GPL-2.0-with-FLOSS-exception", "GPL-2.0-only WITH"),
        ("The Apache Software License, Version 2.0", "Apache-2.0"),
        ("Eclipse Public License - v 1.0", "EPL-1.0"),
        ("COMMON DEVELOPMENT AND DISTRIBUTION LICENSE (CDDL) Version 1.0", "CDDL-1.0"),
        ("GNU Affero General Public License, Version 3", "AGPL-3.0-only"),
        ("GNU General Public License version 2 or (at your option) any later version", "GPL-2.0-or-later"),
        ("GPL2 w/ CPE", "GPL-2.0-only WITH"),
        ("CDDL + GPLv2 with classpath exception", "(CDDL-1.0|CDDL-1.1 WITH AND GPL-2.0-only WITH)"),
        ("The New BSD License", "BSD-3-Clause"),
        ("GPL v2 or v3", "(GPL-2.0-only OR GPL-3.0-only)"),
        ("GPLv2/3", "~GPL*"),
        ("License :: OSI Approved :: GNU General Public License v3 or later (GPLv3+)", "GPL-3.0-or-later"),
        ("License :: OSI Approved :: GNU Library or Lesser General Public License (LGPL)", "LGP*"),
        ("License :: OSI Approved :: Mozilla Public License 2.0 (MPL 2.0)", "MPL-2.0"),
        ("License :: OSI Approved :: The Unlicense (Unlicense)", "Unlicense"),
        ("Creative Commons Attribution-NonCommercial-ShareAlike 4.0", "CC-BY-NC-SA-4.0"),
        ("http://www.apache.org/licenses/LICENSE-2.0.txt", "Apache-2.0"),
        ("https://opensource.org/licenses/mit-license.php", "MIT"),
        ("https://www.gnu.org/licenses/gpl-3.0.en.html", "GPL-3.0-only"),
        ("https://www.gnu.org/licenses/lgpl.html", "LGP*"),
        ("https://example.org/licenses/MIT", "~MIT"),
        ("LicenseRef-GPLv3--and-LGPLv2.1-", "(GPL-3.0-or-later AND LGPL-2.1-or-later)"),
        ("LicenseRef--MIT-or-ISC--and-GPLv3", "(MIT AND ISC AND GPL-3.0-only)"),
        ("LGPL-2.0-only OR LicenseRef-3", "(LGPL-2.0-only OR ?)"),
        ("\u00a0gpl\u20113.0 ", "GPL-3.0-only"),
        ("GPL", "GPL*"),
        ("UNLICENSED", "?"),
        ("Acme EULA", "?"),
    ],
)
def test_a_spelling(stated, meant):
    assert shown(read(stated)) == meant


def test_every_listed_id_stands_for_itself_alone():
    for listed in license_names.all_ids():
        assert read(listed).ids == read(listed.upper()).ids == {listed}


DENIED, NOT_ALLOWED, MISSING = ("denied", False), ("not_allowed", False), ("missing", False)
MAYBE_DENIED, MAYBE_NOT_ALLOWED = ("denied", True), ("not_allowed", True)
CLASSPATH = "GPL-2.0-only WITH Classpath-exception-2.0"


@pytest.mark.parametrize(
    ("deny", "allow", "stated", "breach"),
    [
        (["GPL-3.0"], [], "GPLv3+", DENIED),
        (["gplv3"], [], "GPL-3.0-only", DENIED),
        (["GPL-3.0"], [], "LGPL-3.0-only", None),
        (["GPL-3.0"], [], "MIT OR GPL-3.0", None),
        (["GPL-3.0"], [], "MIT AND GPL-3.0", DENIED),
        (["GPL-3.0"], [], "(MIT OR ISC) AND GPL-3.0", DENIED),
        (["GPL-3.0"], [], "MIT OR ISC AND GPL-3.0", None),
        (["GPL-3.0"], [], "GPL-3.0 OR NOASSERTION", DENIED),
        (["GPL-3.0"], [], "GPL-3.0 or N/A", DENIED),
        (["GPL-3.0"], [], "GPL-3.0 OR TBD", DENIED),
        (["GPL-3.0"], [], "GPLv3 or Commercial", None),
        (["GPL-3.0"], [], "Under GPLv3, so that you may copy it or else change it as you like", MAYBE_DENIED),
        (["GPL-3.0"], [], "GPL-2.0-or-later", None),
        (["GPL-2.0"], [], "GPL-2.0-or-later", DENIED),
        (["GPL-3.0-only"], [], "GPL-3.0+", DENIED),
        (["GPL-2.0-only"], [], "GPL-2.0+", None),
        (["GPL-2.0-or-later"], [], "GPL-3.0-only", DENIED),
        (["GPL-3.0"], [], "GPL", MAYBE_DENIED),
        (["GPL"], [], "GPL", DENIED),
        (["GPL"], [], "GPL-2", DENIED),
        (["AGPL-*"], [], "GNU Affero General Public License v3", DENIED),
        (["GPL-2.0"], [], CLASSPATH, DENIED),
        ([CLASSPATH], [], "GPL-2.0-only", None),
        (["Commons-Clause"], [], "Apache-2.0 with Commons Clause", DENIED),
        (["Proprietary"], [], "LicenseRef-proprietary", DENIED),
        (["Proprietary"], [], "Acme proprietary licence", MAYBE_DENIED),
        (["GPL-3.0"], [], "Acme EULA", None),
        (["GPL-3.0"], [], "", None),
        (["NOASSERTION"], [], "", MISSING),
        (["GPL-3.0"], [], "(" * 99 + "GPL-3.0 AND MIT" + ")" * 99, ("unreadable", True)),
        ([], ["MIT"], "The MIT License", None),
        ([], ["MIT"], "MIT OR GPL-3.0", None),
        ([], ["MIT"], "ISC", NOT_ALLOWED),
        ([], ["MIT"], "MIT-like", MAYBE_NOT_ALLOWED),
        ([], ["MIT"], "Acme EULA", MAYBE_NOT_ALLOWED),
        ([], ["acme eula"], "LicenseRef-Acme-EULA", None),
        ([], ["Public Domain"], "SUSE-Public-Domain", None),
        ([], ["MIT"], "", MISSING),
        ([], ["MIT", "NOASSERTION"], "", None),
        ([], ["BSD-3-Clause"], "BSD", MAYBE_NOT_ALLOWED),
        ([], ["BSD"], "BSD-2-Clause", None),
        (["BSD-4-Clause"], ["BSD"], "BSD", MAYBE_DENIED),
        ([], ["GPL-3.0-only"], "GPL-2.0-or-later", None),
        ([], ["GPL-3.0-or-later"], "GPL-3.0-only", NOT_ALLOWED),
        ([], ["Apache-2.0"], "Apache-2.0 WITH LLVM-exception", None),
        ([], ["Apache-2.0"], "Apache-2.0 WITH Commons-Clause", NOT_ALLOWED),
        (["GPL-2.0"], [CLASSPATH], "GPLv2 with the Classpath Exception", None),
        (["GPL-2.0"], [CLASSPATH], "GPL-2.0-only", DENIED),
        ([CLASSPATH], [CLASSPATH], CLASSPATH, DENIED),
    ],
)
def test_a_rule(deny, allow, stated, breach):
    assert LicenseRules(deny, allow).breach(stated) == breach


def test_an_expression_is_judged_as_boolean_logic_would():
    chance, ids = random.Random(17), ["MIT", "ISC", "Apache-2.0", "GPL-3.0-only", "EPL-2.0"]

    def expression(depth):
        if not depth or chance.random() < 0.25:
            return chance.choice(ids)
        text = f"{expression(depth - 1)} {chance.choice(['AND', 'OR', 'and', 'or'])} {expression(depth - 1)}"
        return f"({text})" if chance.random() < 0.5 else text

    for _ in range(500):
        text, denied = expression(4), chance.sample(ids, 2)
        logic = text.replace("AND", "and").replace("OR", "or")
        for one in ids:
            logic = logic.replace(one, str(one not in denied))
        passes = eval(logic)
        assert (LicenseRules(denied, []).breach(text) is None) == passes, text
        assert (LicenseRules([], [one for one in ids if one not in denied]).breach(text) is None) == passes, text
