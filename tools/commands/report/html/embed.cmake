# Joins the page's files, and writes them to OUTPUT as the two C arrays of page.h.
# Usage: cmake -DOUTPUT=page.c -DVERSION=1.2.3 -P embed.cmake
cmake_minimum_required(VERSION 3.18)

# The SHA-256 of `text` in Base64, as a content security policy names an inline element.
function(policy_hash result text)
  set(alphabet ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  string(SHA256 hex "${text}")
  string(REGEX MATCHALL ... groups "${hex}00")
  foreach(group IN LISTS groups)
    foreach(index_formula "0x${group} / 64" "0x${group} % 64")
      math(EXPR index "${index_formula}")
      string(SUBSTRING ${alphabet} ${index} 1 digit)
      string(APPEND digits ${digit})
    endforeach()
  endforeach()
  string(SUBSTRING ${digits} 0 43 digits)
  set(${result} "${digits}=" PARENT_SCOPE)
endfunction()

function(append_array name text)
  string(HEX "${text}" hex)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  file(APPEND ${OUTPUT} "const unsigned char ${name}[] = {${bytes}0};\n")
endfunction()

file(READ ${CMAKE_CURRENT_LIST_DIR}/page.css STYLE)
foreach(name text model timeline table page)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name}.js part)
  string(APPEND SCRIPT "${part}")
endforeach()
policy_hash(STYLE_HASH "${STYLE}")
policy_hash(SCRIPT_HASH "${SCRIPT}")

file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
string(REGEX MATCH "^(.*)@REPORT@(.*)$" page "${page}")
set(after "${CMAKE_MATCH_2}")
string(CONFIGURE "${CMAKE_MATCH_1}" before @ONLY)
string(CONFIGURE "${after}" after @ONLY)

file(WRITE ${OUTPUT} "#include \"tools/commands/report/html/page.h\"\n")
append_array(html_page_before_report "${before}")
append_array(html_page_after_report "${after}")
