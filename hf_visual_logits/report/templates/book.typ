// A photo book: a cover, then each chapter from a new page. Photos inside it are never cropped.

#let book = json(bytes(sys.inputs.book))
#let (width, height, bleed) = ("width", "height", "bleed").map(side => book.paper.at(side) * 1mm)
#let (margin, foot, gap, caption-gap) = (18mm, 22mm, 9mm, 4.5mm)
#let area = (width: width - 2 * margin, height: height - margin - foot)
#let (ink, faint, accent, cream) = ("#26231f", "#736c62", "#94502a", "#f6f1e7").map(rgb)

#let narrowest-caption = 48mm
#let widest-caption = 140mm
#let least-shared = 0.17 // of a page's area, for each of two photos that share it
#let least-alone = 0.5 // of the room's height, for a photo whose text could take it all

#set document(title: book.title.text, date: none)
#set page(width: width, height: height, bleed: bleed, margin: (rest: margin, bottom: foot))
#set text(
  font: book.emoji.map(name => (name: name, covers: regex("\p{Emoji_Presentation}"))) + book.fonts,
  size: 13.5pt,
  fill: ink,
  lang: book.language,
  number-type: "old-style",
  // Lines as tall as their letters leave room for stacked accents, and for scripts that reach further than Latin.
  top-edge: 0.85em,
  bottom-edge: -0.25em,
)
#set par(leading: 0.32em, spacing: 0pt)
#set block(spacing: 0pt)
#show heading: set block(above: 0pt, below: 0pt)
#show heading: set text(size: 13.5pt, weight: "regular")
#show regex("[\d#*\p{Extended_Pictographic}]\u{fe0f}\u{20e3}?(\u{200d}\p{Emoji}\u{fe0f}?)*"): set text(font: book.emoji)
#show regex("\b[\p{Han}\p{Hangul}\p{Katakana}]{2,5}\b"): box // A short word stays on one line.

// Words

// A word that is wider than its line, such as a web address, may break anywhere. Unspaced scripts break by themselves.
#let breakable(words, room) = words.replace(regex("[^\s\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{8,}"), word => {
  if measure(word.text).width > room { word.text.clusters().join("\u{200b}") } else { word.text }
})

#let paragraph(words, room, side) = block(width: room, {
  set text(dir: if words.rtl { rtl } else { ltr })
  align(side, context par(breakable(words.text, room)))
})

// typst keeps all that it has measured, so only the arrangement that is chosen has its lines evened.
#let height-of(words, room) = if words == none { 0pt } else { measure(paragraph(words, room, start)).height }

// A few lines are made as even as they can be. More than that fill the room, and are easier to read from a straight edge.
#let evened(words, room, side) = if words != none {
  context {
    let (full, low, high) = (height-of(words, room), room / 2, room)
    let lines = full / (text.top-edge - text.bottom-edge + par.leading).to-absolute()
    if 1 < lines and lines < 5 and breakable(words.text, low) == words.text {
      for _ in range(4) {
        let middle = (low + high) / 2
        if height-of(words, middle) > full { low = middle } else { high = middle }
      }
    }
    align(side, paragraph(words, high, if lines < 5 { side } else { start }))
  }
}

#let centred(words, room) = evened(words, room, center)

#let tall(body) = measure(body, width: area.width).height

#let titled(name, subtitle, sizes, style) = {
  let set-at(size) = text(size: size, centred(name, area.width))
  let size = sizes.find(size => tall(set-at(size)) < 2.9 * size)
  style(set-at(if size == none { sizes.last() } else { size }))
  if subtitle != none {
    v(2.5mm)
    text(size: 12pt, fill: faint, centred(subtitle, area.width))
  }
}

// Photos

// It records how wide the whole photo is printed, which is how the photo gets its size in pixels.
#let frame(photo, width, height) = block(width: width, height: height, breakable: false, {
  let whole = calc.max(width, height * photo.aspect)
  [#metadata((number: photo.number, inches: whole.inches()))<frame>]
  if "with-photos" in sys.inputs {
    image(str(photo.number) + ".svg", width: width, height: height, fit: "cover", alt: "Photo " + str(photo.number))
  }
})

#let uncropped(photo, height) = frame(photo, height * photo.aspect, height)

// From the top of the page and across it, into the bleed.
#let to-the-edges(photo, height) = {
  place(top + left, dx: -margin - bleed, dy: -margin - bleed, frame(photo, width + 2 * bleed, height + bleed))
  block(height: height - margin)
}

// Arrangements. Each has a body, and the share of the page that its smallest photo gets, which is 0 if it does not fit.

#let share(photo, height) = calc.max(height / area.height, 0) * (height * photo.aspect / area.width)

#let under(words, room) = if words != none {
  v(caption-gap)
  centred(words, calc.min(room, widest-caption))
}

#let height-under(words, room) = if words == none { 0pt } else {
  caption-gap + height-of(words, calc.min(room, widest-caption))
}

#let caption-below(entry, room) = {
  let caption = under(entry.words, area.width)
  let height = calc.min(room - height-under(entry.words, area.width), area.width / entry.photo.aspect)
  (share: share(entry.photo, height), height: height, body: align(center, uncropped(entry.photo, height)) + caption)
}

#let caption-beside(entry, room, flipped) = {
  let height = calc.min(room, (area.width - gap - narrowest-caption) / entry.photo.aspect)
  let rest = area.width - gap - height * entry.photo.aspect
  let caption = evened(entry.words, rest, if flipped { right } else { left })
  let cells = (uncropped(entry.photo, height), block(width: rest, caption))
  (
    share: if height-of(entry.words, rest) <= height { share(entry.photo, height) } else { 0 },
    body: grid(columns: 2, column-gutter: gap, align: horizon, ..if flipped { cells.rev() } else { cells }),
  )
}

#let best(..arrangements) = arrangements.pos().sorted(key: it => it.share).last()

// Two wide photos get one width. Otherwise the height is divided so that both are about as large.
#let stacked(pair) = {
  let are-wide = pair.all(entry => entry.photo.aspect > 1)
  let weights = pair.map(entry => calc.pow(entry.photo.aspect, if are-wide { -1 } else { -0.5 }))
  let parts(room) = weights.map(weight => room * weight / weights.sum())
  let captions = pair.map(entry => height-under(entry.words, area.width))
  let rooms = parts(area.height - gap - captions.sum()).zip(captions).map(array.sum)
  let ways = (
    pair.zip(rooms).map(half => caption-below(..half)),
    pair.zip(parts(area.height - gap), (false, true)).map(half => caption-beside(..half)),
  )
  best(..ways.map(((upper, lower)) => (share: calc.min(upper.share, lower.share), body: upper.body + v(gap) + lower.body)))
}

#let side-by-side(pair) = {
  let height = (area.width - gap) / pair.map(entry => entry.photo.aspect).sum()
  let widths = pair.map(entry => height * entry.photo.aspect)
  let cells = pair.zip(widths).map(((entry, width)) => uncropped(entry.photo, height) + under(entry.words, width))
  let body = grid(columns: widths, column-gutter: gap, ..cells)
  let has-room((entry, width)) = width >= narrowest-caption and height + height-under(entry.words, width) <= area.height
  let fits = pair.zip(widths).all(has-room)
  (share: if fits { calc.min(..pair.map(entry => share(entry.photo, height))) } else { 0 }, body: body)
}

// Pages. A little more room below than above looks like the middle.

#let in-the-middle(body) = v(4fr) + body + v(5fr)

#let page-of-one(entry, head) = {
  let room = area.height - tall(head)
  let caption = under(entry.words, area.width)
  let across = width / entry.photo.aspect
  let left-over = area.height + margin - across - height-under(entry.words, area.width)
  if head == none and left-over > gap and across > 0.45 * height {
    return to-the-edges(entry.photo, across) + in-the-middle(caption)
  }
  let least = calc.min(calc.max(room, area.height / 2) * least-alone, area.width / entry.photo.aspect)
  let below = caption-below(entry, room)
  if below.height >= least { return in-the-middle(head + below.body) }
  head + align(center, uncropped(entry.photo, least)) + caption // The text runs on to further pages.
}

#let page-of-words(entries, head) = in-the-middle(
  head + entries.map(entry => centred(entry.words, widest-caption)).join(v(caption-gap)),
)

// A chapter opens with one photo, and after two pages of pairs comes another by itself.
#let chapter-pages(chapter) = {
  let (rest, pairs) = (chapter.entries, 0)
  let head = if chapter.name != none {
    let style(name) = {
      show heading: text(fill: accent, style: "italic", name)
      heading(chapter.name.text) // as the PDF's outline lists it
    }
    titled(chapter.name, chapter.subtitle, (26pt, 19pt), style) + v(gap)
  }
  while rest.len() > 0 {
    let taken = 1
    pagebreak(weak: true)
    if rest.first().photo == none {
      taken = (..rest, (photo: true)).position(entry => entry.photo != none)
      page-of-words(rest.slice(0, taken), head)
    } else {
      let pair = rest.slice(0, calc.min(2, rest.len())).filter(entry => entry.photo != none)
      let may-share = rest.len() < chapter.entries.len() and pairs < 2 and pair.len() == 2
      let shared = if may-share { best(stacked(pair), side-by-side(pair)) } else { (share: 0) }
      if shared.share >= least-shared { taken = 2 }
      if taken == 2 { in-the-middle(shared.body) } else { page-of-one(rest.first(), head) }
    }
    (rest, pairs, head) = (rest.slice(taken), if taken == 2 { pairs + 1 } else { 0 }, none)
  }
}

// A wide photo runs to three edges, if that takes at most a fifth from it. Any other stands whole above the title.
#let cover() = {
  let title = titled(book.title, book.subtitle, (36pt, 28pt, 20pt), it => it)
  if book.cover == none { return in-the-middle(title) }
  let room = area.height - tall(title) - foot
  let natural = width / book.cover.aspect
  let across = calc.min(calc.max(0.6 * height, natural), natural / 0.8, room + margin)
  if across >= 0.8 * natural and across > 0.45 * height {
    return to-the-edges(book.cover, across) + v(foot - gap) + in-the-middle(title)
  }
  let height = calc.min(calc.max(room, area.height * least-alone), area.width / book.cover.aspect)
  in-the-middle(align(center, uncropped(book.cover, height)) + v(1.5 * gap) + title)
}

#page(fill: cream, context cover())
#set page(footer: context align(center, text(size: 10pt, fill: faint, number-type: "lining", counter(page).display())))
#counter(page).update(1)
#for chapter in book.chapters { context chapter-pages(chapter) }
