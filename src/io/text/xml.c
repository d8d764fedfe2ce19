#include "io/text/xml.h"

#include <expat.h>
#include <string.h>

enum { MOST_ELEMENTS = 1 << 20, LARGEST_DOCUMENT = 1 << 30 };

typedef struct parsing {
    XML_Parser parser;
    mv_xml *xml;
    const char *bytes, *last;
    i64 open; /* the innermost element that has not ended */
    mivox_status status;
} parsing;

/* Exporters declare UTF-8 and then write names in their code page. So expat is told Latin-1, in which any
 * byte is valid, and this turns its characters back into the file's own bytes. */
static void append(mv_text *to, const char *text, size_t length) {
    const size_t start = to->length;
    mv_text_append(to, text, length);
    if (to->failed)
        return;
    char *end = to->data + start;
    for (const u8 *at = (const u8 *)text; at < (const u8 *)text + length; at++)
        *end++ = (char)(*at == 0xC2 ? *++at : *at == 0xC3 ? *++at | 0x40 : *at);
    *end = '\0';
    to->length = (size_t)(end - to->data);
}

static mivox_status add_element(parsing *work, const char *name, const char **attributes) {
    if (work->xml->elements.count > MOST_ELEMENTS)
        return mv_fail(MIVOX_ERROR_DATA, "the XML has more elements than the limit of %d", MOST_ELEMENTS);
    MV_TRY(MV_APPEND(work->xml->elements, (mv_xml_element){.parent = work->open}));
    work->open = work->xml->elements.count - 1;
    mv_text tag = {0};
    append(&tag, name, strlen(name) + 1);
    for (; attributes && *attributes; attributes++)
        append(&tag, *attributes, strlen(*attributes) + 1);
    return mv_text_finish(&tag, &work->xml->elements.items[work->open].tag);
}

static void end_element(void *shared, const char *name) {
    (void)name;
    parsing *work = shared;
    if (work->open < 0)
        return;
    mv_xml_element *element = &work->xml->elements.items[work->open];
    element->descendants = work->xml->elements.count - 1 - work->open;
    work->open = element->parent;
    if (element->text.failed)
        work->status = mv_fail_memory();
}

static void start_element(void *shared, const char *name, const char **attributes) {
    parsing *work = shared;
    name = strchr(name, ':') ? strchr(name, ':') + 1 : name;
    if (!work->status)
        work->status = add_element(work, name, attributes);
    if (work->last && strcmp(name, work->last) == 0)
        work->xml->rest =
            work->bytes + XML_GetCurrentByteIndex(work->parser) + XML_GetCurrentByteCount(work->parser);
    if (work->status || work->xml->rest)
        XML_StopParser(work->parser, XML_FALSE);
}

static void add_text(void *shared, const char *text, int length) {
    const parsing *work = shared;
    append(&work->xml->elements.items[work->open].text, text, (size_t)length);
}

mivox_status mv_xml_parse(const char *bytes, size_t size, const char *last, mv_xml *xml) {
    *xml = (mv_xml){0};
    const char *start = memchr(bytes, '<', size); /* past a byte-order mark and blank lines */
    if (!start || size > LARGEST_DOCUMENT)
        return mv_fail(MIVOX_ERROR_DATA, "this is not XML of at most 1 GiB");
    parsing work = {.xml = xml, .bytes = start, .last = last, .open = -1};
    MV_TRY(add_element(&work, "", NULL));
    if (!(work.parser = XML_ParserCreate("ISO-8859-1")))
        return mv_fail_memory();
    XML_SetUserData(work.parser, &work);
    XML_SetElementHandler(work.parser, start_element, end_element);
    XML_SetCharacterDataHandler(work.parser, add_text);
    const bool whole = XML_Parse(work.parser, start, (int)(bytes + size - start), XML_TRUE) == XML_STATUS_OK;
    const bool padded = work.open == 0 && xml->elements.count > 1; /* the fault lies after the root's end */
    if (!whole && !padded && !xml->rest && !work.status)
        work.status = mv_fail(MIVOX_ERROR_DATA, "the XML is damaged or cut off in line %lu: %s",
                              (unsigned long)XML_GetCurrentLineNumber(work.parser),
                              XML_ErrorString(XML_GetErrorCode(work.parser)));
    XML_ParserFree(work.parser);
    while (work.open >= 0)
        end_element(&work, NULL);
    return work.status;
}

void mv_xml_discard(mv_xml *xml) {
    for (i64 i = 0; i < xml->elements.count; i++) {
        free(xml->elements.items[i].tag);
        mv_text_discard(&xml->elements.items[i].text);
    }
    free(xml->elements.items);
    *xml = (mv_xml){0};
}

const mv_xml_element *mv_xml_next(const mv_xml_element *within, const mv_xml_element *after,
                                  const char *name) {
    for (i64 i = after ? after - within + after->descendants + 1 : 1; within && i <= within->descendants; i++)
        if (strcmp(within[i].tag, name) == 0)
            return within + i;
    return NULL;
}

const mv_xml_element *mv_xml_find(const mv_xml_element *within, const char *name) {
    return mv_xml_next(within, NULL, name);
}

const char *mv_xml_text(const mv_xml_element *element) {
    return element && element->text.data ? element->text.data : "";
}

const char *mv_xml_attribute(const mv_xml_element *element, const char *name) {
    for (const char *at = element ? strchr(element->tag, '\0') + 1 : ""; *at;) {
        const char *value = strchr(at, '\0') + 1;
        if (strcmp(at, name) == 0)
            return value;
        at = strchr(value, '\0') + 1;
    }
    return "";
}
