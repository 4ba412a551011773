; Switches the KERNAL out for a while. MASKED, CALLS and OWN_VECTOR say what else it does.
.proc main
.ifdef MASKED
        sei
.endif
.ifdef OWN_VECTOR
        lda #<irq
        sta $fffe
        lda #>irq
        sta $ffff
.endif
        lda #$35
        sta $01 ; OUT
        ldy #40
wait:   inx
        bne wait
        dey
        bne wait
.ifdef CALLS
        jsr $ffd2 ; CALL
.endif
        lda #$37
        sta $01
        brk ; END
.endproc

.proc irq
        bit $dc0d
        rti
.endproc
