/* cumat convert: an archive goes to an archive entry by entry, and anything else holds one matrix. */
#include "command.h"

#include <ctype.h>
#include <string.h>

static bool open_output(cumat_writer **out, const char *path, cumat_file_format format)
{
    if (strcmp(path, "-") == 0 && format == CUMAT_FILE_AUTO)
        return complain("standard output has no extension: name its format with --to");
    return succeeds(strcmp(path, "-") == 0 ? cumat_writer_to_stream(out, stdout, "standard output", format)
                                           : cumat_writer_open(out, path, format)) &&
           succeeds(cumat_writer_set_progress(*out, show_progress, "written"));
}

static bool complain_of_labels(void)
{
    return complain("--labels needs a LIBSVM input or a LIBSVM output, and not both");
}

static bool copy_entries(const arguments *a, cumat_reader *reader, cumat_writer *writer)
{
    if (a->labels)
        return complain_of_labels();
    bool ok = true;
    for (bool found = true; ok && found;) {
        cumat_entry entry = {0};
        ok = read_entry(reader, NULL, &entry, &found) && (!found || succeeds(cumat_writer_add(writer, &entry)));
        cumat_entry_clear(&entry);
    }
    return ok;
}

static bool read_only_entry(const char *path, const char *key, cumat_reader *reader, cumat_entry *out)
{
    bool found = false;
    if (!read_entry(reader, key, out, &found))
        return false;
    if (!found || key)
        return found || complain_of_no_entry(path, key);
    cumat_entry second = {0};
    const bool ok = read_entry(reader, NULL, &second, &found);
    cumat_entry_clear(&second);
    return ok && (!found || complain("%s holds more than one matrix%s", path,
                                     out->key ? ": choose one with --key, or write an archive" : ""));
}

/* The input's name, without its folder and extension. */
static const char *default_key(const char *path)
{
    static char key[256];
    const char *slash = strrchr(path, '/');
    snprintf(key, sizeof key, "%s", strcmp(path, "-") == 0 ? "matrix" : slash ? slash + 1 : path);
    char *dot = strrchr(key, '.');
    if (dot && dot > key)
        *dot = '\0';
    for (char *c = key; *c; c++)
        *c = isspace((unsigned char)*c) ? '_' : *c;
    return key;
}

/* They may be saved as a row or as a column. */
static bool load_labels(const char *path, cumat_entry *entry)
{
    const int64_t rows =
        entry->dense ? cumat_matrix_layout(entry->dense).rows : cumat_sparse_describe(entry->sparse).rows;
    cumat_reader *reader = NULL;
    cumat_entry labels = {0};
    bool ok = open_input(&reader, path, &(cumat_read_options){.as = CUMAT_AS_DENSE}) &&
              read_only_entry(path, NULL, reader, &labels);
    cumat_layout layout = cumat_matrix_layout(labels.dense);
    if (layout.rows == 1 && layout.cols == rows)
        layout = (cumat_layout){.count = 1, .rows = rows, .cols = 1, .row_stride = 1};
    ok = ok && succeeds(cumat_matrix_view(&entry->labels, labels.dense, 0, layout));
    cumat_entry_clear(&labels);
    cumat_reader_destroy(reader);
    return ok;
}

static bool settle_labels(const arguments *a, cumat_entry *entry, bool to_libsvm)
{
    if (entry->query_ids && !to_libsvm)
        complain("note: the query ids are left out");
    if (a->labels && to_libsvm == (entry->labels != NULL))
        return complain_of_labels();
    if (a->labels)
        return !to_libsvm || load_labels(a->labels, entry);
    if (entry->labels && !to_libsvm)
        complain("note: the labels are left out; --labels FILE saves them");
    if (!entry->labels && to_libsvm)
        complain("note: every label is 0; --labels FILE gives others");
    return true;
}

static bool copy_one_entry(const arguments *a, cumat_reader *reader, cumat_writer *writer)
{
    const cumat_file_format to = cumat_writer_format(writer);
    const bool key_names = cumat_file_format_has_keys(to) && !cumat_file_format_has_keys(cumat_reader_format(reader));
    cumat_entry entry = {0};
    bool ok = read_only_entry(a->files[0], key_names ? NULL : a->key, reader, &entry) &&
              settle_labels(a, &entry, to == CUMAT_FILE_LIBSVM);
    cumat_entry named = entry;
    if (key_names)
        named.key = a->key ? a->key : default_key(a->files[0]);
    ok = ok && succeeds(cumat_writer_add(writer, &named));
    if (ok && a->labels && to != CUMAT_FILE_LIBSVM)
        ok = succeeds(cumat_matrix_save(entry.labels, a->labels, CUMAT_FILE_AUTO));
    cumat_entry_clear(&entry);
    return ok;
}

bool convert_file(const arguments *a)
{
    cumat_reader *reader = NULL;
    cumat_writer *writer = NULL;
    bool ok = open_input(&reader, a->files[0], &a->reading) && open_output(&writer, a->files[1], a->to);
    const bool all = !a->key && cumat_file_format_has_keys(cumat_reader_format(reader)) &&
                     cumat_file_format_has_keys(cumat_writer_format(writer));
    ok = ok && (all ? copy_entries : copy_one_entry)(a, reader, writer) && !was_signalled() &&
         succeeds(cumat_writer_finish(writer));
    cumat_writer_destroy(writer);
    cumat_reader_destroy(reader);
    return ok;
}
