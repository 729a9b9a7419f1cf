"""MkDocs hooks that build the site from pages that also read well in the repository."""

import html
import inspect
import re
from pathlib import Path

import latex2mathml.converter
from mkdocs.structure.files import File

import doxa

ROOT = Path(__file__).parent.parent
ROOT_FILES = ["README.md", "CHANGELOG.md", "CITATION.cff", "LICENSE", "examples/*"]
PACKAGES = [doxa, *(member for name in doxa.__all__ if hasattr(member := getattr(doxa, name), "__all__"))]
EQUATION = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def format_api_page(package):
    """List the functions and classes of `package`. Those that `doxa` exports too appear on its page only."""
    lines = [f"# {package.__name__}", inspect.getdoc(package).splitlines()[0]]
    names = [name for name in package.__all__ if package is doxa or name not in doxa.__all__]
    members = filter(callable, (getattr(package, name) for name in sorted(names, key=str.lower)))
    return "\n\n".join(lines + [f"::: {member.__module__}.{member.__name__}" for member in members])


def format_results_page():
    """List the classes that public functions return and that no package exports."""
    exported = [getattr(package, name) for package in PACKAGES for name in package.__all__]
    returned = [inspect.get_annotations(member).get("return") for member in filter(callable, exported)]
    classes = [cls for cls in returned if inspect.isclass(cls) and cls not in exported]
    paths = {f"{cls.__module__}.{cls.__name__}" for cls in classes if cls.__module__.startswith("doxa.")}
    return "\n\n".join(["# Results", *(f"::: {path}" for path in sorted(paths))])


def on_config(config):
    pages = [{package.__name__: f"api/{package.__name__}.md"} for package in PACKAGES]
    config.nav.insert(-1, {"API reference": [*pages, "api/results.md"]})


def on_files(files, config):
    for path in (path for pattern in ROOT_FILES for path in ROOT.glob(pattern)):
        files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=str(path)))
    for package in PACKAGES:
        files.append(File.generated(config, f"api/{package.__name__}.md", content=format_api_page(package)))
    files.append(File.generated(config, "api/results.md", content=format_results_page()))


def on_page_markdown(markdown, page, **_):
    # The site holds the root files beside the pages of docs/.
    markdown = re.sub(r"\]\((\.\./)?docs/" if page.file.generated_by else r"\]\(\.\./", "](", markdown)
    return re.sub(r"^(```\w+) file=(\S+)", r'\1 title="\2"', markdown, flags=re.MULTILINE)


def on_page_content(content, **_):
    """Convert equations to MathML, so that they need no script or network."""

    def convert_equation(match):
        display = "inline" if match[1] == "span" else "block"
        return latex2mathml.converter.convert(html.unescape(match[2]), display=display)

    return EQUATION.sub(convert_equation, content)
