package main

import (
	"fmt"
	"html"
	"strings"
)

// renderChart returns an SVG with a bar for each main workload's speedup, and a line at 1x.
func renderChart(rows []row) string {
	const width, left, maxBarLength, top, rowHeight = 800, 330, 410, 44, 24
	type bar struct {
		row
		ratio float64
	}
	var bars []bar
	maxRatio := 1.0
	for _, r := range rows {
		if ratio, _ := computeSpeedup(r.getSeries(tiphys), r.getSeries(peer)); ratio > 0 && r.workload.isMain {
			bars, maxRatio = append(bars, bar{r, ratio}), max(maxRatio, ratio)
		}
	}
	bottom := top + rowHeight*len(bars)

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="white"/>
<text x="16" y="26" font-size="15" font-weight="bold">Speedup over the peer (whole CLI runs, geometric mean of the steps)</text>
`, width, bottom+30)
	for i, b := range bars {
		y, length, fill := top+rowHeight*i, maxBarLength*b.ratio/maxRatio, "#d9772b"
		if b.workload.isKubernetes {
			fill = "#326ce5"
		}
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y+14, html.EscapeString(b.formatLabel()))
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.1f" height="18" fill="%s"/>`, left, y, length, fill)
		fmt.Fprintf(&svg, `<text x="%.1f" y="%d">%s</text>`+"\n", left+length+6, y+14, formatRatio(b.ratio))
	}
	fmt.Fprintf(&svg, `<path d="M%.1[1]f %[2]dV%[3]d" stroke="#1f2328" stroke-dasharray="3"/><text x="%.1[1]f" y="%[4]d" text-anchor="middle">the peer</text>
</svg>
`, left+maxBarLength/maxRatio, top-4, bottom, bottom+16)
	return svg.String()
}
