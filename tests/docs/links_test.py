"""Every link between the pages leads to a file, and to a heading that it has."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("kernels/**/*.md")]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for link in re.findall(r'(?:\]\(|src=")([^)"\s]+)', text):
        name, _, anchor = link.partition("#")
        yield link, (page.parent / name).resolve() if name else page, anchor


class Links(unittest.TestCase):
    maxDiff = None

    def test_each_leads_somewhere(self):
        broken = [
            f"{page.relative_to(ROOT)}: {link}"
            for page in PAGES
            for link, target, anchor in links(page)
            if not target.exists() or (anchor and anchor not in anchors(target))
        ]
        self.assertEqual(broken, [])

    def test_the_readme_leads_to_every_page(self):
        listed = {target for _, target, _ in links(ROOT / "README.md")}
        self.assertEqual(set(ROOT.glob("docs/**/*.md")) - listed, set())


if __name__ == "__main__":
    unittest.main(verbosity=0)
