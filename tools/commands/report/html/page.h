/* The page, cut where the report's JSON goes. embed.cmake makes these strings at build time. */
#pragma once

extern const unsigned char html_page_before_report[];
extern const unsigned char html_page_after_report[];
