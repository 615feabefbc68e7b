// Fills a database in memory, then joins, groups, updates and searches it.
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static int print_row(void *unused, int count, char **cells, char **names) {
  for (int i = 0; i < count; i++)
    printf("%s%c", cells[i], i + 1 < count ? ' ' : '\n');
  return 0;
}

int main(int count, char **arguments) {
  sqlite3 *database;
  sqlite3_open(":memory:", &database);
  char *script = sqlite3_mprintf(
      "create table parcel(id integer primary key, depot integer, label text, weight real);"
      "create index by_label on parcel(label);"
      "with recursive n(i) as (values(1) union all select i + 1 from n where i < %d)"
      "  insert into parcel select i, i * 37 %% 501, printf('%%x', i * 2654435761 %% 999983), i %% 97 / 4.0 from n;"
      "create table depot as select depot as id, count(*) as load from parcel group by depot;"
      "update parcel set weight = weight + 1 where label like '%%a%%';"
      "select count(*), sum(weight * load) from parcel join depot on depot.id = parcel.depot;"
      "delete from parcel where id %% 3 = 0;"
      "select count(*) from parcel a join parcel b on b.label = substr(a.label, 2);"
      "select label from parcel order by weight desc, label limit 3;",
      500 * atoi(arguments[1]));
  return sqlite3_exec(database, script, print_row, NULL, NULL) != SQLITE_OK;
}
