#include "tools/targets/gpu_names.h"

#include "common/base/array.h"
#include "common/base/buffer.h"

#include <regex.h>
#include <stdlib.h>

/* In these patterns a blank stands for any blanks, hyphens and underscores, or for none. */
static const char brand[] = "((nvidia|geforce|tesla|jetson|agx|drive|dgx|amd|instinct|radeon) )*";
static const char variant[] =
    "( (ti|super|d|laptop|gpu|sxm[0-9]?|pcie|nvl[0-9]*|[0-9]+ gb|hbm[0-9]e?|"
    "generation|server|workstation|max q|edition|nx|nano|xtx?|gre|oam))*";

/* The first row that matches counts. */
static const struct {
    const char *model, *arch;
} gpus[] = {
    {"k80", "sm_37"},
    {"m(4|40|60)|gtx 9[5-8]0", "sm_52"},
    {"tx1|nano", "sm_53"},
    {"p100", "sm_60"},
    {"p40?|gtx 10[5-8]0|titan xp", "sm_61"},
    {"tx2", "sm_62"},
    {"v100s?|titan v", "sm_70"},
    {"xavier", "sm_72"},
    {"t4g?|rtx 20[6-8]0|gtx 16[56]0|titan rtx|quadro rtx [4-8]000", "sm_75"},
    {"a(100|800|30)", "sm_80"},
    {"a(2|10g?|16|40)|rtx 30[5-9]0|(rtx )?a[2-6][05]00", "sm_86"},
    {"orin", "sm_87"},
    {"l(4|20|40s?)|rtx 40[5-9]0|rtx [2-6][0-9]{3} ada", "sm_89"},
    {"h(100|200|800|20)|gh200", "sm_90"},
    {"b100|g?b200", "sm_100"},
    {"g?b300", "sm_103"},
    {"thor", "sm_110"},
    {"rtx 50[5-9]0|rtx pro [2-6][05]00( blackwell)?", "sm_120"},
    {"gb10|spark", "sm_121"},
    {"mi (50|60)", "gfx906"},
    {"mi 100", "gfx908"},
    {"mi 2[15]0x?", "gfx90a"},
    {"mi 3(00[ax]?|08x|25x)", "gfx942"},
    {"mi 35[05]x?", "gfx950"},
    {"rx 6(80|90|95)0", "gfx1030"},
    {"rx 7900", "gfx1100"},
    {"rx 7[78]00", "gfx1101"},
    {"rx 7600", "gfx1102"},
    {"rx 9060", "gfx1200"},
    {"rx 9070", "gfx1201"},
};

/* The length of the name that starts `text`, with the separator after it; else 0. */
static size_t match(const char *text, const char *model)
{
    struct buffer draft = {0}, pattern = {0};
    buffer_printf(&draft, "^%s(%s)%s([[:space:],]|$)", brand, model, variant);
    for (const char *at = buffer_string(&draft); *at; at++)
        buffer_add(&pattern, *at == ' ' ? view_of_string("[ _-]*") : view_of(at, 1));
    regex_t regex;
    regmatch_t found = {0};
    if (regcomp(&regex, buffer_string(&pattern), REG_EXTENDED | REG_ICASE) == 0) {
        if (regexec(&regex, text, 1, &found, 0) != 0)
            found.rm_eo = 0;
        regfree(&regex);
    }
    buffer_release(&draft);
    buffer_release(&pattern);
    return (size_t)found.rm_eo;
}

const char *gpu_names_take(struct view *text)
{
    char *typed = strndup((const char *)text->data, text->size);
    const char *arch = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(gpus) && !arch; i++) {
        size_t size = match(typed, gpus[i].model);
        if (size && view_slice(*text, size, text->size - size, text))
            arch = gpus[i].arch;
    }
    free(typed);
    return arch;
}
