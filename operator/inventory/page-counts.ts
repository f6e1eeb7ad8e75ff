import { type JsonObject, objectOf, textOf } from '../../functions/support/json.ts';
import type { Entry } from './entry.ts';

interface List {
  noun: string;
  ids: Set<string>;
  total: number;
  /** Its latest page says that another follows. */
  goesOn: boolean;
}

/** Notices that pages are missing, from what each page says of its whole list. */
export class PageCounts {
  private readonly lists = new Map<string, List>();
  private onPage: string[] = [];
  private noun = 'instances';

  /** A page's entries come before the page itself has been read to its end. */
  addEntry(entry: Entry): void {
    if (!('id' in entry)) return;
    this.onPage.push(entry.id);
    this.noun = entry.is === 'binding' ? 'bindings' : 'instances';
  }

  endPage(page: JsonObject): void {
    const { noun, onPage } = this;
    const pagination = objectOf(page.pagination);
    // The address of its first page tells one query from another, such as credential bindings from route bindings.
    const key = `${noun} ${textOf(objectOf(pagination.first).href) ?? ''}`;
    const list = this.lists.get(key) ?? { noun, ids: new Set(), total: 0, goesOn: false };
    for (const id of onPage) list.ids.add(id);
    const total = Number(pagination.total_results ?? page.total_results ?? page.num_items) || 0;
    const next = pagination.next ?? page.next_url ?? page.token ?? objectOf(page.metadata).continue;
    this.lists.set(key, { ...list, total: Math.max(list.total, total), goesOn: total === 0 && Boolean(next) });
    this.onPage = [];
  }

  gaps(): string[] {
    return [...this.lists.values()].flatMap(({ noun, ids, total, goesOn }) => {
      if (ids.size < total) return `The platform lists ${total} ${noun}, and the files have only ${ids.size}.`;
      return goesOn ? `The last page of ${noun} says that another follows.` : [];
    });
  }
}
