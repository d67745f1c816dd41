import type { ComponentChildren, JSX } from "preact";

import { Bars, Distribution, Front, Ranges } from "./charts/charts";
import { Dashboards } from "./charts/Dashboards";
import { Sweep } from "./charts/Sweep";
import type { Block, NotesBlock, Section, TableBlock } from "./data";
import { Timelines } from "./timeline/Timelines";
import { translated } from "./words";

/** On a narrow screen, the path of a setting then breaks between its words. */
export function breakable(text: string): ComponentChildren {
  return text.split(/(?<=[a-z][._])/).map((piece) => [piece, <wbr />]);
}

/** Each heading begins a table of its own, so that a long one can flow into columns. */
function Table({ block }: { block: TableBlock }): JSX.Element {
  const [corner = "", ...columns] = block.columns;
  const parts: { heading: string; rows: TableBlock["rows"] }[] = [{ heading: corner, rows: [] }];
  for (const row of block.rows) {
    if (row.cells.length === 1) parts.push({ heading: row.cells[0] ?? "", rows: [] });
    else parts.at(-1)?.rows.push(row);
  }
  return (
    <div
      class={columns.length > 3 ? "tables wide" : "tables"}
      style={{
        "--columns": columns.length,
        columnWidth: parts.length > 2 ? `${200 + 130 * columns.length}px` : "auto",
      }}
    >
      {parts.map(
        ({ heading, rows }) =>
          rows.length > 0 && (
            <div class={parts.length > 2 ? "table part" : "table"}>
              <table>
                <thead>
                  <tr>
                    {[heading, ...columns].map((column) => (
                      <th scope="col">{breakable(column)}</th>
                    ))}
                  </tr>
                </thead>
                <tbody>
                  {rows.map(({ cells: [name, ...cells], tones }) => (
                    <tr>
                      <th scope="row">{breakable(name ?? "")}</th>
                      {cells.map((cell, index) => (
                        <td class={tones[index + 1]}>{cell}</td>
                      ))}
                    </tr>
                  ))}
                </tbody>
              </table>
            </div>
          ),
      )}
    </div>
  );
}

function Notes({ block }: { block: NotesBlock }): JSX.Element {
  return (
    <div class="notes">
      {block.notes.map(({ label, text }) => (
        <p class={`note ${block.tone}`}>
          {label && <b>{label} </b>}
          {text}
        </p>
      ))}
    </div>
  );
}

function draw(block: Block): JSX.Element {
  switch (block.kind) {
    case "timelines":
      return <Timelines block={block} />;
    case "dashboards":
      return <Dashboards block={block} />;
    case "table":
      return <Table block={block} />;
    case "notes":
      return <Notes block={block} />;
    case "code":
      return (
        <figure class="code">
          <figcaption>{block.label}</figcaption>
          <pre tabIndex={0}>{breakable(block.text.trimEnd())}</pre>
        </figure>
      );
    case "distribution":
      return <Distribution block={block} />;
    case "bars":
      return <Bars block={block} />;
    case "sweep":
      return <Sweep block={block} />;
    case "front":
      return <Front block={block} />;
    case "ranges":
      return <Ranges block={block} />;
  }
}

export function Sections({ sections }: { sections: Section[] }): JSX.Element {
  return (
    <>
      {sections.map(({ title, lead, blocks }, index) => (
        <section class="card" key={`${title} ${title ? 0 : index}`}>
          {title && <h2>{translated(title)}</h2>}
          {lead && <p class="lead">{lead}</p>}
          <div class="blocks">{blocks.map(draw)}</div>
        </section>
      ))}
    </>
  );
}
