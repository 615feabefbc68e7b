// Runs a script that uses closures, tables, strings, floats and the collector.
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

static const char script[] =
    "local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end\n"
    "local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end\n"
    "local total = 0\n"
    "for round = 1, scale do\n"
    "  local composite, primes = {}, {}\n"
    "  for n = 2, 4000 do\n"
    "    if not composite[n] then\n"
    "      primes[#primes + 1] = n\n"
    "      for multiple = n * n, 4000, n do composite[multiple] = true end\n"
    "    end\n"
    "  end\n"
    "  table.sort(primes, function(a, b) return a * 7919 % 4001 < b * 7919 % 4001 end)\n"
    "  local text = table.concat(primes, ' '):gsub('(%d)(%d+)', '%2%1')\n"
    "  for word in text:gmatch('%d+') do total = total + #('%x'):format(tonumber(word)) end\n"
    "  local area = 0.0\n"
    "  for step = 1, 5000 do area = area + math.sqrt(1 - (step / 5000) ^ 2) end\n"
    "  total = total + math.floor(area) + size(tree(9))\n"
    "end\n"
    "print(total)\n";

int main(int count, char **arguments) {
  lua_State *lua = luaL_newstate();
  luaL_openlibs(lua);
  lua_pushinteger(lua, atoi(arguments[1]));
  lua_setglobal(lua, "scale");
  int failed = luaL_dostring(lua, script);
  lua_close(lua);
  return failed;
}
