/* XML, through expat, as a tree. Names lose their namespace's prefix. */
#ifndef MV_IO_XML_H
#define MV_IO_XML_H

#include "core/list.h"
#include "core/text.h"
#include "core/types.h"

/* An element's descendants follow it in the document's list. */
typedef struct mv_xml_element {
    char *tag;    /* its name, then each attribute's name and value, all ended by zero bytes */
    mv_text text; /* without that of its children */
    i64 parent, descendants;
} mv_xml_element;

typedef struct mv_xml {
    MV_LIST(mv_xml_element) elements; /* the first stands for the document */
    const char *rest;                 /* what follows the tag `last`, if there is one */
} mv_xml;

/* Parses up to the first start tag called `last`, or with NULL to the end. Discard `xml` in any case. */
mivox_status mv_xml_parse(const char *bytes, size_t size, const char *last, mv_xml *xml);
void mv_xml_discard(mv_xml *xml);

/* All of these take NULL as an element that is absent. */
/* The next descendant of that name past `after` and all it holds, or with NULL the first. */
const mv_xml_element *mv_xml_next(const mv_xml_element *within, const mv_xml_element *after,
                                  const char *name);
const mv_xml_element *mv_xml_find(const mv_xml_element *within, const char *name);
/* These two give "" for what is absent. */
const char *mv_xml_text(const mv_xml_element *element);
const char *mv_xml_attribute(const mv_xml_element *element, const char *name);

#endif
