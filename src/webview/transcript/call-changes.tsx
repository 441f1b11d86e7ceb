import type { VNode } from "preact";
import type { ChangedByCall, EventOf } from "../../protocol/events.ts";
import { Button, Icon } from "../controls.tsx";
import { counted, fileName } from "../format.ts";
import { perform } from "../host.ts";
import { Fold } from "./fold.tsx";

/** More would bury the conversation, so they are one line that opens. */
const SHOWN_AT_ONCE = 3;
const LISTED = 200;
const ICONS = { added: "diff-added", modified: "diff-modified", deleted: "diff-removed", renamed: "diff-renamed" };
const WORDS = { added: "Added", modified: "Changed", deleted: "Deleted", renamed: "Renamed" };
const DOUBT = "Something else may have made this change, so undoing it asks first.";

type File = ChangedByCall & { certain: boolean };

/** A command in the background reports again and again. */
function netChanges(events: readonly EventOf<"call-changes">[]): File[] {
  const files = new Map<string, File>();
  for (const { files: listed, certain } of events) {
    for (const file of listed) {
      const earlier = files.get(file.path);
      if (!earlier) files.set(file.path, { ...file, certain });
      else if (earlier.status === "added" && file.status === "deleted") files.delete(file.path);
      else {
        const status =
          file.status === "deleted" ? "deleted" : earlier.status === "deleted" ? "modified" : earlier.status;
        files.set(file.path, { ...earlier, status, certain: certain && earlier.certain });
      }
    }
  }
  return [...files.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

function FileLine({ file: { path, name, status, from, certain } }: { file: File }): VNode {
  const folder = name.slice(0, -fileName(name).length - 1);
  return (
    <li>
      <button type="button" class={`fold-line ${status}`} title={name} onClick={() => perform("openDiff", { path })}>
        <Icon name={ICONS[status]} label={WORDS[status]} />
        <span class="changed-name">{fileName(name)}</span>{" "}
        <span class="fold-subject">{from ? `from ${from}` : folder}</span>{" "}
        {!certain && (
          <span class="tool-badge" title={DOUBT}>
            maybe yours
          </span>
        )}
      </button>
    </li>
  );
}

/** The files that one call changed, below its line. */
export function CallChanges({ id, events }: { id: string; events: readonly EventOf<"call-changes">[] }): VNode {
  const files = netChanges(events);
  const count = events.reduce((sum, { moreFiles }) => sum + moreFiles, files.length);
  const lost = [...new Map(events.flatMap(({ notCovered }) => notCovered).map((file) => [file.name, file])).values()];
  const lostCount = events.reduce((sum, { moreNotCovered }) => sum + moreNotCovered, lost.length);
  const list = (
    <ul>
      {files.slice(0, LISTED).map((file) => (
        <FileLine key={file.path} file={file} />
      ))}
    </ul>
  );
  const summary = (
    <>
      <Icon name="diff-multiple" />
      <span class="fold-subject">{counted(count, "file")} changed</span>{" "}
      {files.some(({ certain }) => !certain) && (
        <span class="tool-badge" title={DOUBT}>
          maybe yours
        </span>
      )}
    </>
  );
  const warning = (
    <>
      <Icon name="warning" />
      <span class="fold-subject">Cannot be undone: {lostCount === 1 ? lost[0]?.name : counted(lostCount, "path")}</span>
    </>
  );
  return (
    <div class="call-changes">
      {count > 0 && count <= SHOWN_AT_ONCE && list}
      {count > SHOWN_AT_ONCE && (
        <Fold id={`${id}-files`} class="changed" line={summary}>
          {list}
          {count > Math.min(files.length, LISTED) && (
            <Button kind="quiet" icon="list-flat" onClick={() => perform("act", { action: "review" })}>
              Show All in Changed Files
            </Button>
          )}
        </Fold>
      )}
      {lostCount > 0 && (
        <Fold id={`${id}-lost`} class="not-covered" line={warning}>
          <ul tabIndex={0}>
            {lost.slice(0, LISTED).map(({ name, reason }) => (
              <li key={name}>
                <code>{name}</code> is not covered, because {reason}.
              </li>
            ))}
            {lostCount > LISTED && <li>And {lostCount - LISTED} more.</li>}
          </ul>
        </Fold>
      )}
    </div>
  );
}
