/* The page as a whole: its style, the order of its parts, and its file. */
#include "base/call.h"
#include "data/names.h"
#include "data/units.h"
#include "io/output.h"
#include "model/score.h"
#include "report/sections.h"

#include <locale.h>
#include <string.h>

enum { REPORT_FORMAT = 1 };

static const char style_sheet[] =
    "body{font:15px/1.45 system-ui,Helvetica,Arial,sans-serif;color:#1d2430;background:#fff;"
    "max-width:1040px;margin:0 auto;padding:24px 16px}\n"
    "h1,h2,h3,figcaption,.scalars td{overflow-wrap:anywhere}\n"
    "h1{font-size:24px;margin:0 0 24px;padding-bottom:10px;border-bottom:2px solid}\n"
    "h2{font-size:18px;margin:32px 0 8px}\n"
    "h3{font-size:16px;margin:0 0 2px;text-align:center;padding-left:12%}\n"
    "footer,figcaption{font-size:13px;color:#566070}footer{margin-top:32px}\n"
    "figcaption{text-align:center;padding-left:12%}\n"
    ".plots{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,350px),1fr));"
    "gap:28px 36px}\n"
    "figure{margin:0 auto;width:100%;max-width:520px;break-inside:avoid}\n"
    "table{border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}\n"
    "th{text-align:left;font-weight:400;color:#566070}.number{text-align:right}\n"
    ".scalars,.scalars tbody{display:block}.scalars tbody{columns:280px;column-gap:36px}\n"
    ".scalars tr{display:flex;justify-content:space-between;gap:12px;break-inside:avoid;"
    "border-bottom:1px solid #e6e9ee;padding:2px 0}.scalars td{text-align:right}\n"
    ".list{overflow:auto;max-height:560px}\n"
    ".list th,.list td{padding:4px 12px;border-bottom:1px solid #e6e9ee;white-space:nowrap}\n"
    ".list th{position:sticky;top:0;background:#f2f4f7}\n"
    "@media print{.list{max-height:none}.plots{grid-template-columns:1fr 1fr}}\n"
    "svg{display:block;overflow:visible;font-size:13px}\n"
    "text{fill:#1d2430;dominant-baseline:central}tspan{font-size:11px}\n"
    ".x,.name,.bar{text-anchor:middle}.y,.bar-name{text-anchor:end}.name{font-size:15px}\n"
    ".bar{font-size:12px}.legend rect,.map rect{shape-rendering:crispEdges}\n"
    ".inset{font-size:14px;paint-order:stroke;stroke:#fff;stroke-width:4;stroke-linejoin:round}\n"
    ".frame,.tick{fill:none;stroke:#1d2430}.grid{stroke:#e9ecf0}\n"
    ".guide{stroke:#566070;stroke-dasharray:5 4}\n"
    ".points{fill:none;stroke-width:5;stroke-linecap:round}\n"
    ".bin{fill:#3b6fb0;stroke:#fff;stroke-width:.5}\n"
    ".first{stroke:#2563b0;fill:#2563b0;stroke-width:2}\n"
    ".second{stroke:#d9730d;fill:#fff;stroke-width:2}\n"
    "svg polyline.first,svg polyline.second{fill:none;stroke-linejoin:round}\n"
    ".law{stroke:#1d2430;stroke-width:1.3;stroke-dasharray:6 4}\n"
    ".target,.needed{stroke:#16875a;stroke-width:2;fill:#fff}.target{stroke-dasharray:2 3}\n"
    ".map circle{stroke:#fff}.failed path{stroke:#566070;stroke-width:1.3}\n"
    ".best{fill:#d81e3f;stroke:#fff;stroke-width:1.2;pointer-events:none}\n";

static void write_head(FILE *out, const char *title) {
  json_t *valid = kr_json_text(title, strlen(title));
  title = valid ? json_string_value(valid) : "";
  fprintf(out,
          "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'/>\n"
          "<meta name='viewport' content='width=device-width,initial-scale=1'/>\n"
          "<meta name='kernridge_format' content='%d'/>\n<style>\n%s</style>\n<title>",
          REPORT_FORMAT, style_sheet);
  kr_write_escaped(out, title);
  fputs("</title>\n</head>\n<body>\n<h1>", out);
  kr_write_escaped(out, title);
  fputs("</h1>\n<div class='plots'>\n", out);
  json_decref(valid);
}

static void choose_units(kr_page *page, const kr_predictions *predictions) {
  const char *energy = kr_text_in(page->results, "energy_unit", nullptr);
  const char *length = kr_text_in(page->results, "length_unit", nullptr);
  if (strcmp(kr_text_in(page->results, "fit", ""), "labels") == 0) /* not energies */
    energy = nullptr;
  if (predictions) {
    energy = kr_label_unit(predictions, 0);
    length = kr_length_unit_name(predictions->data->schema.length_in_angstrom);
  }
  page->unit = energy ? energy : "";
  page->force_unit = kr_force_unit(energy, length);
}

static void write_page(kr_page *page, const char *title, const kr_predictions *predictions,
                       const kr_options *options) {
  choose_units(page, predictions);
  if (page->out)
    write_head(page->out, title);
  if ((predictions && !kr_draw_predictions(page, predictions, options)) || !page->out)
    return;
  kr_draw_trials(page);
  kr_draw_learning_curves(page);
  kr_draw_convergence(page);
  kr_draw_search_curve(page);
  fputs("</div>\n", page->out);
  kr_write_tables(page);
  fputs("<footer>kernridge " KR_VERSION "</footer>\n</body>\n</html>\n", page->out);
}

static json_t *parse_results(kr_context *context, const char *text) {
  json_error_t error;
  json_t *results = json_loads(text ? text : "", JSON_DECODE_ANY, &error);
  if (!json_is_object(results))
    kr_fail(context, KR_ERROR_ARGUMENT, "the results for a report must be one JSON object%s%s",
            results ? "" : ": ", results ? "" : error.text);
  return results;
}

kr_status kr_write_report(kr_context *context, const char *title, const char *results,
                          const kr_predictions *predictions, const kr_options *options,
                          const char *path) {
  if (!kr_begin(context, &options))
    return context->status;
  /* For this thread alone, so that numbers have a decimal point whatever the caller has set. */
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), previous = uselocale(plain);
  predictions = predictions && predictions->values ? predictions : nullptr;
  if (!plain)
    kr_fail(context, KR_ERROR_MEMORY, "out of memory while writing a report");
  kr_page page = {.context = context, .results = parse_results(context, results)};
  kr_output output = {};
  if (kr_output_start_text(context, path, "report", &output)) {
    page.out = output.stream;
    write_page(&page, title ? title : "kernridge", predictions, options);
  }
  kr_output_commit(&output);
  json_decref(page.results);
  uselocale(previous);
  if (plain)
    freelocale(plain);
  return context->status;
}
