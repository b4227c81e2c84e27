# The look of every paper. Each .bib file in this folder joins the bibliography.
project:
  type: default

execute:
  echo: false
  warning: false

number-sections: true
link-citations: true
# Columns as wide as their content; otherwise a wide table gets equal ones.
tbl-colwidths: false
# The icons need a font that Typst does not ship.
callout-icon: false

format:
  html:
    theme: [default, theme.scss]
    toc: true
    format-links: false
    embed-resources: true
    # The default, MathJax, is fetched from the web.
    html-math-method: mathml
  typst:
    papersize: a4
    margin: {x: 2.3cm, y: 2.5cm}
    fontsize: 10.5pt
    # Author and year, as in the HTML, instead of numbers.
    citeproc: true
    include-in-header: theme.typ
