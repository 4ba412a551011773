; hang on c64: the program's interrupt handler skips the system's, so the jiffy clock that a pause waits on stands still.
; After https://github.com/cc65/cc65/pull/332
irq_vector = $0314
jiffies = $a2

.proc main
        jsr draw_title
        sei
        lda irq_vector
        sta system_irq
        lda irq_vector+1
        sta system_irq+1
        lda #<shimmer
        sta irq_vector
        lda #>shimmer
        sta irq_vector+1
        cli
        ldx #4
        jsr pause
        lda #0
        sta $d020
        jmp finished
.endproc

finished: jmp finished

.proc draw_title
        ldx #4
next:   lda title,x
        sta $0411,x
        dex
        bpl next
        rts
.endproc

.proc pause
again:  lda jiffies
same:   cmp jiffies
        beq same
        dex
        bne again
        rts
.endproc

.proc shimmer
        inc shade
        lda shade
        sta $d811
        lda $dc0d
        jmp leave ; GUILTY FIX: s/leave/(system_irq)/
.endproc

.proc leave
        pla
        tay
        pla
        tax
        pla
        rti
.endproc

system_irq: .word 0
shade:  .byte 0
title:  .byte 3, 15, 13, 5, 20
