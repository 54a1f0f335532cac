#include "registry/search/index.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/text.h"
#include "registry/catalog.h"
#include "registry/search/words.h"

namespace mcphub::registry {
namespace {

constexpr std::string_view layout_version = "1";
constexpr const char* layout = R"(
  PRAGMA journal_mode = WAL;
  BEGIN;
  CREATE TABLE sources(source TEXT PRIMARY KEY, url, attempted, synced, full, error, servers);
  CREATE TABLE entries(id INTEGER PRIMARY KEY, source, name, version, status, message, published, generation, manifest,
                       UNIQUE(name, source));
  CREATE INDEX by_source ON entries(source, status, generation);
  CREATE TABLE withdrawn(source, name, version, message, PRIMARY KEY(source, name, version)) WITHOUT ROWID;
  CREATE TABLE words(word TEXT PRIMARY KEY, uses) WITHOUT ROWID;
  CREATE VIRTUAL TABLE texts USING fts5(name, title, description, tier, tokenize = 'porter unicode61');
  CREATE TRIGGER unlist AFTER DELETE ON entries BEGIN DELETE FROM texts WHERE rowid = old.id; END;
  PRAGMA user_version = 1;
  COMMIT;
)";

/// Tokens of the `tier` column. The digit keeps them from being stemmed, and a vendor's from being the catalog's.
const std::string catalog_token = "catalog1";
std::string vendor_token(std::string_view vendor) {
  return fmt::format("{}0", fmt::join(words_of(vendor), ""));
}

int64_t number_in(const std::string& text) {
  return std::strtoll(text.c_str(), nullptr, 10);
}

Hit hit_from(Database::Row row) {
  return {std::move(row[0]),
          {std::move(row[1]),
           std::move(row[2]),
           std::move(row[3]),
           std::move(row[4]),
           {},
           std::move(row[5]),
           std::move(row[6])}};
}

std::vector<Hit> hits_named(Database& database, std::string_view name) {
  std::vector<Hit> hits;
  for (auto& row : database.run("SELECT source, name, version, status, message, published, manifest FROM entries WHERE "
                                "name = ? ORDER BY source",
                                {name}))
    hits.push_back(hit_from(std::move(row)));
  return hits;
}

void put(Database& database, const std::string& source, const Entry& entry, int64_t generation) {
  const bool is_built_in = source == catalog_source;
  const Manifest manifest = is_built_in ? *find_in_catalog(entry.name) : read_manifest(entry.manifest);
  const bool was_there =
      !database.run("DELETE FROM entries WHERE name = ? AND source = ? RETURNING id", {entry.name, source}).empty();
  const auto id = database.run("INSERT INTO entries VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                               {source, entry.name, entry.version, entry.status, entry.status_message, entry.published,
                                generation, entry.manifest});
  if (entry.is_withdrawn()) return;
  // Most names begin so, and GitHub is not what they are about.
  const std::string name = entry.name.substr(entry.name.starts_with("io.github.") ? 10 : 0);
  const std::string title = fmt::format("{} {} {}", excerpt(manifest.title), manifest.catalog.publisher,
                                        fmt::join(manifest.catalog.keywords, " "));
  const std::string description = excerpt(manifest.description, 2000);
  database.run("INSERT INTO texts(rowid, name, title, description, tier) VALUES(?, ?, ?, ?, ?)",
               {number_in(id[0][0]), name, title, description,
                is_built_in ? catalog_token : vendor_token(vendor_of(entry.name))});
  for (const std::string& word : words_of(fmt::format("{} {} {}", name, title, description))) {
    database.run("INSERT INTO words VALUES(?1, ?2) ON CONFLICT DO UPDATE SET uses = uses + ?3",
                 {word, is_built_in ? 1000 : 1, was_there ? 0 : 1});
  }
}

/// Ranking costs by the match, and a word that more entries than this have says little of any.
int64_t last_ranked(Database& database, const std::string& match) {
  const auto rows = database.run("SELECT rowid FROM texts WHERE texts MATCH ? LIMIT 1 OFFSET 3000", {match});
  return rows.empty() ? INT64_MAX : number_in(rows[0][0]);
}

/// Adds the best matches that are not among `hits` yet, up to the limit.
void add_ranked(Database& database, const std::string& match, size_t limit, std::vector<Hit>& hits) {
  if (hits.size() >= limit) return;
  for (auto& row :
       database.run("SELECT source, name, version, status, message, published, manifest FROM entries JOIN "
                    "(SELECT rowid, bm25(texts, 8, 4, 1, 0) AS score FROM texts WHERE texts MATCH ? AND rowid <= ? "
                    "ORDER BY score LIMIT ?) AS found ON found.rowid = id ORDER BY status = 'deprecated', score, name",
                    {match, last_ranked(database, match), static_cast<int64_t>(limit)})) {
    const bool is_known =
        std::ranges::any_of(hits, [&](const Hit& hit) { return hit.source == row[0] && hit.entry.name == row[1]; });
    if (!is_known && hits.size() < limit) hits.push_back(hit_from(std::move(row)));
  }
}

void put_catalog(Database& database) {
  database.script("BEGIN IMMEDIATE");
  database.run("DELETE FROM entries WHERE source = ?", {catalog_source});
  for (const auto& [name, text] : catalog_files())
    put(database, catalog_source,
        {.name = std::string(name), .version = find_in_catalog(name)->version, .manifest = std::string(trim(text))}, 0);
  database.script("COMMIT");
}

}  // namespace

void Index::open(Connection& connection, bool damaged) {
  const std::scoped_lock lock(opening_);
  connection.database.reset();
  std::ignore = make_private_directory(file_.parent_path());
  auto layout_of = [&] { return Database(file_).run("PRAGMA user_version")[0][0]; };
  if ((damaged && connection.epoch == epoch_) || (!damaged && layout_of() != layout_version)) {
    for (const char* suffix : {"", "-wal", "-shm"}) std::ignore = remove_tree(file_.native() + suffix);
    Database(file_).script(layout);
    ++epoch_;
  }
  connection.database = std::make_unique<Database>(file_);
  connection.database->script("PRAGMA synchronous = NORMAL");
  connection.epoch = epoch_;
  if (std::exchange(catalog_epoch_, epoch_) != epoch_) put_catalog(*connection.database);
}

template <class Work>
auto Index::with(Connection& connection, Work work) -> Result<std::invoke_result_t<Work, Database&>> {
  const std::scoped_lock lock(connection.mutex);
  for (bool damaged = false;; damaged = true) {
    try {
      if (damaged || !connection.database || connection.epoch != epoch_) open(connection, damaged);
      if constexpr (std::is_void_v<std::invoke_result_t<Work, Database&>>) {
        work(*connection.database);
        return {};
      } else {
        return work(*connection.database);
      }
    } catch (const Database::Fault& fault) {
      // Closing also undoes a transaction that was left open.
      connection.database.reset();
      connection.epoch = epoch_;
      if (damaged || !fault.is_damage)
        return fail(ErrorCode::failed, "the search index cannot be used", fault.what(),
                    "it is a cache: delete " + file_.string());
    }
  }
}

Result<SyncState> Index::state(const std::string& source, const std::string& url) {
  return with(reader_, [&](Database& database) {
    const auto rows = database.run(
        "SELECT attempted, synced, full, error, servers FROM sources WHERE source = ? AND url = ?", {source, url});
    if (rows.empty()) return SyncState{url};
    const Database::Row& row = rows[0];
    return SyncState{url, number_in(row[0]), number_in(row[1]), number_in(row[2]), row[3], number_in(row[4])};
  });
}

Result<> Index::set_state(const std::string& source, const SyncState& state) {
  return with(writer_, [&](Database& database) {
    database.run(
        "REPLACE INTO sources VALUES(?1, ?2, ?3, ?4, ?5, ?6, (SELECT count(*) FROM entries WHERE source = ?1 AND "
        "status <> 'deleted'))",
        {source, state.url, state.attempted_ms, state.synced_ms, state.full_ms, state.error});
  });
}

Result<std::set<std::string>> Index::merge(const std::string& source, const std::vector<Entry>& entries,
                                           int64_t generation) {
  return with(writer_, [&](Database& database) {
    std::set<std::string> withdrawn;
    database.script("BEGIN IMMEDIATE");
    for (const Entry& entry : entries) {
      if (entry.is_withdrawn()) {
        database.run("REPLACE INTO withdrawn VALUES(?, ?, ?, ?)",
                     {source, entry.name, entry.version, entry.status_message});
      } else {
        database.run("DELETE FROM withdrawn WHERE source = ? AND name = ? AND version = ?",
                     {source, entry.name, entry.version});
      }
      const auto hits = hits_named(database, entry.name);
      const auto known = std::ranges::find(hits, source, &Hit::source);
      const bool is_new = known == hits.end();
      if (!is_new &&
          (!entry.supersedes(known->entry) || (entry.is_withdrawn() && entry.version != known->entry.version)))
        continue;
      if (entry.is_withdrawn() && !is_new && !known->entry.is_withdrawn()) withdrawn.insert(entry.name);
      put(database, source, entry, generation);
    }
    for (const Entry& entry : entries)
      database.run("UPDATE entries SET generation = ? WHERE name = ? AND source = ?", {generation, entry.name, source});
    database.script("COMMIT");
    return withdrawn;
  });
}

Result<> Index::prune(const std::string& source, int64_t generation) {
  return with(writer_, [&](Database& database) {
    database.run("DELETE FROM entries WHERE source = ? AND generation < ?", {source, generation});
    database.run("INSERT INTO texts(texts) VALUES('optimize')");
  });
}

Result<> Index::forget(const std::string& source) {
  return with(writer_, [&](Database& database) {
    database.run("DELETE FROM sources WHERE source = ?", {source});
    database.run("DELETE FROM entries WHERE source = ?", {source});
    database.run("DELETE FROM withdrawn WHERE source = ?", {source});
  });
}

Result<std::vector<Hit>> Index::find(const std::string& name) {
  return with(reader_, [&](Database& database) { return hits_named(database, name); });
}

Result<std::optional<std::string>> Index::withdrawal(const std::string& source, const std::string& name,
                                                     const std::string& version) {
  return with(reader_, [&](Database& database) {
    const auto rows = database.run("SELECT message FROM withdrawn WHERE source = ? AND name = ? AND version = ?",
                                   {source, name, version});
    return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
  });
}

/// The word as a term of a query: itself if any entry has it, or else as a prefix, or else corrected.
std::string Index::term_for(Database& database, std::string& word) {
  // A word has no quotes, so in quotes it is nothing but text to FTS5.
  auto term = [&](const char* suffix) { return fmt::format("{{name title description}}: \"{}\"{}", word, suffix); };
  auto is_found = [&](const std::string& query) {
    return !database.run("SELECT 1 FROM texts WHERE texts MATCH ? LIMIT 1", {query}).empty();
  };
  if (is_found(term(""))) return term("");
  if (word.size() >= 3 && is_found(term("*"))) return term("*");
  if (const std::string version = fmt::format("{} {}", epoch_.load(), database.run("PRAGMA data_version")[0][0]);
      version != words_version_) {
    words_.clear();
    for (auto& row : database.run("SELECT word FROM words WHERE length(word) >= 3 ORDER BY uses DESC"))
      words_.push_back(std::move(row[0]));
    words_version_ = version;
  }
  if (std::string nearest = nearest_word(word, words_); !nearest.empty()) word = std::move(nearest);
  return term("");
}

Result<std::vector<Hit>> Index::search(std::string_view query, size_t limit) {
  return with(reader_, [&](Database& database) {
    std::vector<Hit> hits = hits_named(database, trim(query));
    std::erase_if(hits, [](const Hit& hit) { return hit.entry.is_withdrawn(); });
    std::vector<std::string> terms;
    std::vector<std::string> vendors{fmt::format("\"{}\"", vendor_token(query.substr(0, 100)))};
    for (std::string& word : query_words(query)) {
      terms.push_back(term_for(database, word));
      vendors.push_back(fmt::format("\"{}\"", vendor_token(word)));
    }
    auto add = [&](const std::string& match) { add_ranked(database, match, limit, hits); };
    if (terms.empty()) add("tier: " + catalog_token);
    if (terms.empty()) return hits;
    std::string all = fmt::format("({})", fmt::join(terms, " AND "));
    if (terms.size() == 2) all = fmt::format("({} OR {{name title}}: \"{}\")", all, fmt::join(query_words(query), ""));
    add(fmt::format("tier: {} AND {}", catalog_token, all));
    add(fmt::format("tier: ({}) AND {}", fmt::join(vendors, " OR "), all));
    if (last_ranked(database, all) != INT64_MAX) add("{name title}: " + all);
    add(all);
    // Only if nothing has every word will some of them do, and then the rarest count most, whoever has them.
    if (hits.empty()) add(fmt::format("{}", fmt::join(terms, " OR ")));
    return hits;
  });
}

}  // namespace mcphub::registry
