"""A report in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

# Each figure is put inline at the size that it has, so that its text can be measured with the page's.
_FAULTS = """async () => {
  document.querySelectorAll('details').forEach(one => one.open = true);
  for (const image of [...document.images]) {
    const bytes = Uint8Array.from(atob(image.currentSrc.split(',')[1]), letter => letter.charCodeAt(0));
    const svg = new DOMParser().parseFromString(new TextDecoder().decode(bytes), 'image/svg+xml').documentElement;
    svg.style.cssText = `display: block; width: ${image.width}px; height: ${image.height}px`;
    image.replaceWith(svg);
  }
  const faults = [], boxes = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, owner = node.parentElement, words = node.data.trim(), range = new Range();
    range.selectNodeContents(node);
    const size = parseFloat(getComputedStyle(owner).fontSize) * (owner.getScreenCTM?.().a ?? 1);
    const frame = (owner.closest('svg, .table') ?? document.documentElement).getBoundingClientRect();
    for (const box of words ? range.getClientRects() : []) {
      const middle = (box.top + box.bottom) / 2, top = middle - size / 2, bottom = middle + size / 2;
      if (size < 11) faults.push(`${size} px: ${words}`);
      if (box.left < frame.left - 1 || box.right > frame.right + 1 || top < frame.top || bottom > frame.bottom)
        faults.push(`cut off: ${words}`);
      for (const other of boxes)
        if (box.left < other.right - 1 && other.left < box.right - 1 && top < other.bottom && other.top < bottom)
          faults.push(`overlap: ${words} | ${other.words}`);
      boxes.push({left: box.left, right: box.right, top, bottom, words});
    }
  }
  return faults;
}"""


def launched():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def visit(browser, file, width):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto(file.as_uri())
    return page


def text_faults(page):
    """Text that overlaps other text, is cut off, or is under 11 px."""
    return page.evaluate(_FAULTS)
