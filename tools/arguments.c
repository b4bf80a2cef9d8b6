#include "command.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char help[] = "Usage: cumat devices\n"
                           "       cumat info FILE... [--key KEY] [--from FORMAT]\n"
                           "       cumat convert IN OUT [--key KEY] [--from FORMAT] [--to FORMAT]\n"
                           "\n"
                           "  devices   List the CPU and the GPUs.\n"
                           "  info      Print each matrix's format, type, shape, non-zeros, sum and norm.\n"
                           "  convert   Copy IN to OUT, keeping the element type if OUT's format has it.\n"
                           "            OUT is replaced only when it is complete.\n"
                           "\n"
                           "  --key KEY       Take this entry of an archive or a script, or give a lone\n"
                           "                  matrix this key in an archive.\n"
                           "  --from FORMAT   The input's format. By default its content tells.\n"
                           "  --to FORMAT     The output's format. By default its extension tells.\n"
                           "  --type TYPE     Convert the elements to f16, bf16, f32, f64, i32 or i64.\n"
                           "  --cols N        The number of columns of a LIBSVM input.\n"
                           "  --zero-based    A LIBSVM input counts its columns from 0.\n"
                           "  --labels FILE   Save a LIBSVM input's labels here, or take a LIBSVM\n"
                           "                  output's from here.\n"
                           "  --help, --version\n"
                           "\n"
                           "A file named - is standard input or output. The formats and their extensions:\n"
                           "\n"
                           "  kaldi, kaldi-text   One Kaldi object                    .mat .vec .smat\n"
                           "  ark, ark-text       A Kaldi archive                     .ark\n"
                           "  scp                 A Kaldi script, only as input\n"
                           "  npy                 NumPy                               .npy\n"
                           "  mtx                 Matrix Market                       .mtx .mm\n"
                           "  libsvm              LIBSVM or svmlight                  .libsvm .svm .svmlight\n"
                           "  csv, tsv, txt       Commas, tabs or spaces              .csv .tsv .txt\n"
                           "  colmajor            i32 rows and columns, then f64 by columns\n";

__attribute__((noreturn)) static void mistake(const char *what, const char *text)
{
    if (what)
        complain("%s%s", what, text);
    fputs("See cumat --help.\n", stderr);
    exit(2);
}

static cumat_file_format format_named(const char *name)
{
    for (cumat_file_format format = CUMAT_FILE_AUTO; cumat_file_format_name(format); format++) {
        if (strcasecmp(name, cumat_file_format_name(format)) == 0)
            return format;
    }
    mistake("unknown format: ", name);
}

static cumat_type type_named(const char *name)
{
    for (cumat_type type = CUMAT_F32; cumat_type_size(type) > 0; type++) {
        if (strcasecmp(name, cumat_type_name(type)) == 0)
            return type;
    }
    mistake("unknown type: ", name);
}

static int64_t column_count(const char *text)
{
    char *end = NULL;
    const int64_t count = strtoll(text, &end, 10);
    if (*end != '\0' || count < 1 || count > INT32_MAX)
        mistake("--cols must be from 1 to 2^31 - 1, not ", text);
    return count;
}

static void apply_option(arguments *a, int option, const char *value)
{
    switch (option) {
    case 'k':
        a->key = value;
        break;
    case 'f':
        a->reading.format = format_named(value);
        break;
    case 't':
        a->to = format_named(value);
        break;
    case 'y':
        a->reading.convert = true;
        a->reading.type = type_named(value);
        a->reading.as = a->reading.type > CUMAT_F64 ? CUMAT_AS_DENSE : CUMAT_AS_STORED; /* No sparse matrix has it. */
        break;
    case 'c':
        a->reading.cols = column_count(value);
        break;
    case 'z':
        a->reading.zero_based = true;
        break;
    case 'l':
        a->labels = value;
        break;
    case 'h':
        fputs(help, stdout);
        exit(EXIT_SUCCESS);
    case 'V':
        printf("cumat %s\n", cumat_version());
        exit(EXIT_SUCCESS);
    default:
        mistake(NULL, NULL); /* getopt_long() has said what. */
    }
}

static void check_usage(const arguments *a, bool has_options)
{
    if (strcmp(a->command, "devices") == 0) {
        if (a->file_count > 0 || has_options)
            mistake(a->command, " takes no arguments");
    } else if (strcmp(a->command, "info") == 0) {
        if (a->file_count == 0)
            mistake(a->command, " needs a file");
        if (a->to != CUMAT_FILE_AUTO || a->labels)
            mistake(a->command, " takes neither --to nor --labels");
    } else if (strcmp(a->command, "convert") == 0) {
        if (a->file_count != 2)
            mistake(a->command, " needs two files, IN and OUT");
    } else {
        mistake("unknown command: ", a->command);
    }
}

arguments parse_arguments(int argc, char **argv)
{
    static const struct option options[] = {
        {"key", required_argument, NULL, 'k'},    {"from", required_argument, NULL, 'f'},
        {"to", required_argument, NULL, 't'},     {"type", required_argument, NULL, 'y'},
        {"cols", required_argument, NULL, 'c'},   {"zero-based", no_argument, NULL, 'z'},
        {"labels", required_argument, NULL, 'l'}, {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},      {NULL, 0, NULL, 0},
    };
    arguments a = {0};
    bool has_options = false;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1; has_options = true)
        apply_option(&a, option, optarg);
    if (optind == argc)
        mistake("a command is missing: ", "devices, info or convert");
    a.command = argv[optind];
    a.files = argv + optind + 1;
    a.file_count = argc - optind - 1;
    check_usage(&a, has_options);
    return a;
}
